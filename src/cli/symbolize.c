#include <errno.h>
#include <fcntl.h>

#include "base/inert.h"
#include "cli/naming.h"
#include "process/binary.h"
#include "sinks/output.h"

static void put_inert(FILE *out, const char *text)
{
    g_autofree char *inert = is_printable_ascii(text, strlen(text)) ? nullptr : make_inert(text);
    fputs(inert ? inert : text, out);
}

static bool describe(FILE *out, struct symbolizer *symbolizer, char *word, GArray *frames,
                     GError **error)
{
    char *end = nullptr;
    errno = 0;
    u64 address = g_ascii_strtoull(g_strstrip(word), &end, 16);
    if (!*word)
        return true;
    if (*end || errno || !g_ascii_isxdigit(*word))
        return fail(error, "'%s' is not a hexadecimal address", word);
    symbolizer_describe(symbolizer, address, g_array_set_size(frames, 0));
    for (guint i = frames->len; i-- > 0;) {
        const struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
        put_inert(out, frame->name);
        putc('\n', out);
        put_inert(out, frame->file ? frame->file : "??");
        fprintf(out, ":%u\n", frame->line);
    }
    putc('\n', out);
    return true;
}

static bool describe_all(FILE *out, struct symbolizer *symbolizer, char **words, GError **error)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    bool is_fine = true;
    for (char **word = words; is_fine && *word; word++)
        is_fine = describe(out, symbolizer, *word, frames, error);
    for (char line[256]; is_fine && !*words && fgets(line, sizeof line, stdin);)
        is_fine = describe(out, symbolizer, line, frames, error);
    return is_fine;
}

static bool symbolize(const char *path, char **words, char **directories, GError **error)
{
    struct object *object = object_open_path(path);
    if (!object)
        return fail(error, "%s is not an ELF file that can be read", path);
    struct debug_options options = {directories, nullptr};
    owned(binary) binary =
        binary_new(object, &(struct debug_search){&options, path, .root = AT_FDCWD});
    if (!binary)
        return fail(error, "%s changed while it was read", path);
    owned(output) output = output_open_view("-", error);
    owned(symbolizer) symbolizer = symbolizer_new(&binary->sources, binary->notes);
    if (!output || !describe_all(output_stream(output), symbolizer, words, error))
        return false;
    for (guint i = 0; i < binary->notes->len; i++)
        cli_say("%s", (const char *)binary->notes->pdata[i]);
    return output_finish(output, error);
}

static int run(char **argv)
{
    g_auto(GStrv) directories = nullptr;
    const GOptionEntry options[] = {DEBUG_DIR_OPTION(&directories), G_OPTION_ENTRY_NULL};
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    if (!cli_parse(&symbolize_command, argv, TABLES(options), &operands, &error) ||
        !(operands.words[0] || fail(&error, "a program or library is needed")))
        return cli_misused(&symbolize_command, error);
    return symbolize(operands.words[0], operands.words + 1, directories, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command symbolize_command = {
    .name = "symbolize",
    .operands = "BINARY [ADDRESS...]",
    .summary = "Name addresses in a program or library, with inlined calls and lines",
    .examples = "Examples:\n"
                "  wick symbolize ./server 0x1a2b0\n"
                "  wick symbolize --debug-dir ./debug libfoo.so.1 < addresses\n",
    .run = run,
};
