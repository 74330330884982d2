#include "cli/input.h"
#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/timelines.h"
#include "profile/merge.h"
#include "profile/recording.h"
#include "sinks/output.h"

enum format {
    FORMAT_FOLDED,
    FORMAT_PPROF,
    FORMAT_WICK,
    FORMAT_SPEEDSCOPE,
    FORMAT_FIREFOX,
    FORMAT_CHROME,
};

static void write_pprof(FILE *out, const struct profile *profile)
{
    g_autoptr(GArray) sums = pprof_sum(profile, true);
    g_autoptr(GBytes) packed =
        pprof_write(profile, (const struct sample *)sums->data, sums->len, &(size_t){});
    fwrite(g_bytes_get_data(packed, nullptr), 1, g_bytes_get_size(packed), out);
}

/* It has only what the filters have kept, names included. */
static bool write_recording(const char *path, const struct profile *profile, GError **error)
{
    owned(profile) kept = profile_copy_used(profile);
    owned(output) output = output_open(path, OUTPUT_RECORDING, error);
    int fd = output ? output_begin(output, error) : -1;
    owned(recording_writer) writer = fd < 0 ? nullptr : recording_writer_new(fd);
    kept->facts.is_finished = true;
    return writer && recording_flush(writer, kept, 0, error);
}

static bool export(const struct input *input, enum format format, const char *path,
                   const struct calltree_options *folding, GError **error)
{
    static timeline_writer *const timelines[] = {
        [FORMAT_SPEEDSCOPE] = speedscope_write, firefox_write, chrome_write};
    if ((format == FORMAT_PPROF || format == FORMAT_WICK) && g_str_equal(path, "-") &&
        isatty(STDOUT_FILENO))
        return fail(error, "this format is not text: name a file with -o, or send stdout to one");
    owned(profile) profile = input_load(input, error);
    if (profile && format == FORMAT_WICK)
        return write_recording(path, profile, error);
    owned(output) output = profile ? output_open_view(path, error) : nullptr;
    if (!output)
        return false;
    FILE *out = output_stream(output);
    if (format == FORMAT_PPROF) {
        write_pprof(out, profile);
    } else if (format == FORMAT_FOLDED) {
        owned(calltree) tree = calltree_new(profile, folding);
        folded_write(out, tree);
    } else {
        owned(calltree) tree =
            calltree_new(profile, &(struct calltree_options){WEIGH_VALUE, .keeps_leaves = true});
        timelines[format](out, tree);
    }
    return output_finish(output, error);
}

static bool choose_format(const char *name, int *format, GError **error)
{
    static const char *const names[] = {"folded",  "pprof",  "wick", "speedscope",
                                        "firefox", "chrome", nullptr};
    return name ? cli_choose("-f", name, names, format, error)
                : fail(error, "-f is needed, as in '-f folded'");
}

static int run(char **argv)
{
    g_autofree char *format = nullptr, *output = nullptr, *weight = nullptr;
    gboolean has_pid = false, has_tid = false, marks_kernel = false, marks_jit = false,
             marks_all = false, has_addresses = false, has_lines = false, has_inlined = true;
    auto_input input;
    input_init(&input);
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format,
         "What to write: folded, pprof, speedscope, firefox, chrome or wick", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to this file, not to stdout",
         "OUT"},
        {"weight", 0, 0, G_OPTION_ARG_FILENAME, &weight,
         "Count samples, or sum their value: auto, samples or value", "WEIGHT"},
        {"pid", 0, 0, G_OPTION_ARG_NONE, &has_pid, "Add the process id to thread names", nullptr},
        {"tid", 0, 0, G_OPTION_ARG_NONE, &has_tid, "Add the process and thread ids", nullptr},
        {"kernel", 0, 0, G_OPTION_ARG_NONE, &marks_kernel, "Add _[k] to kernel functions", nullptr},
        {"jit", 0, 0, G_OPTION_ARG_NONE, &marks_jit, "Add _[j] to generated code", nullptr},
        {"all", 0, 0, G_OPTION_ARG_NONE, &marks_all, "Both --kernel and --jit", nullptr},
        {"addrs", 0, 0, G_OPTION_ARG_NONE, &has_addresses,
         "Add addresses to code that is known only by its file", nullptr},
        {"srcline", 0, 0, G_OPTION_ARG_NONE, &has_lines, "Add :FILE:LINE to names", nullptr},
        {"inline", 0, 0, G_OPTION_ARG_NONE, &has_inlined, "Keep inlined calls, as by default",
         nullptr},
        {"no-inline", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &has_inlined, "Leave them out",
         nullptr},
        {"event-filter", 0, 0, G_OPTION_ARG_FILENAME, &input.filters.filter.event,
         "The same as --event", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    static const char *const weighings[] = {[WEIGH_AUTOMATICALLY] = "auto",
                                            [WEIGH_SAMPLES] = "samples",
                                            [WEIGH_VALUE] = "value",
                                            nullptr};
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    int weighing = 0, chosen = 0;
    if (!cli_parse(&export_command, argv, TABLES(options, INPUT_OPTIONS(input)), &operands,
                   &error) ||
        !choose_format(format, &chosen, &error) ||
        !cli_choose("--weight", weight, weighings, &weighing, &error) ||
        !input_finish(&input, &operands, &error))
        return cli_misused(&export_command, error);

    struct calltree_options folding = {
        .weighing = (enum weighing)weighing,
        .shows_addresses = has_addresses,
        .shows_lines = has_lines,
        .hides_inlined = !has_inlined,
        .thread_label = has_tid ? LABEL_NAME_PID_TID : (has_pid ? LABEL_NAME_PID : LABEL_NAME),
        .suffixes = {[NODE_KERNEL] = marks_kernel || marks_all ? "_[k]" : nullptr,
                     [NODE_GENERATED] = marks_jit || marks_all ? "_[j]" : nullptr},
    };
    input.keeps_events = chosen == FORMAT_WICK;
    return export(&input, (enum format)chosen, output ? output : "-", &folding, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command export_command = {
    .name = "export",
    .operands = "-f FORMAT [FILE]...",
    .summary = "Write a recording in another tool's format",
    .examples = "Examples:\n"
                "  wick export -f folded > stacks.folded\n"
                "  wick export -f pprof -o cpu.pb.gz test.wick\n"
                "  wick export -f firefox -o profile.json perf.data\n",
    .run = run,
};
