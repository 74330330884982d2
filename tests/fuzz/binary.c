/*
 * Damages a real program, and then walks, names and plans probes in it. FUZZ_PROGRAM is its path,
 * and FUZZ_SECTIONS a regular expression for the sections to damage. The input is a list of edits,
 * each of which also picks an address to look at.
 */
#include "process/binary.h"

#include <fcntl.h>

#include "fuzz.h"
#include "probe/flow.h"
#include "unwind/walk.h"

enum {
    DEPTH = 32,
    PLACES_MAX = 48,
    STACK = 1 << 30,
};

struct edit {
    u32 offset;
    u8 section, value;
} __attribute__((packed));

static char *image;
static size_t image_size;
static GArray *sections; /* spans of the file */
static struct span code;

static void load_program(void)
{
    const char *path = g_getenv("FUZZ_PROGRAM");
    g_file_get_contents(path, &image, &image_size, NULL);
    owned(object) object = object_open_path(path);
    g_autoptr(Elf) elf = object_begin_elf(object);
    code = object_code_span(object);
    sections = g_array_new(false, false, sizeof(struct span));
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *each = NULL; (each = elf_nextscn(elf, each)) && gelf_getshdr(each, &header);) {
        struct span span = {header.sh_offset, header.sh_offset + header.sh_size};
        if (header.sh_size && header.sh_type != SHT_NOBITS &&
            g_regex_match_simple(g_getenv("FUZZ_SECTIONS"), elf_strptr(elf, names, header.sh_name),
                                 0, 0))
            g_array_append_val(sections, span);
    }
}

static const struct site *resolve(void *context, u64 frame)
{
    struct position at = {frame & FRAME_ADDRESS_MASK, !(frame & FRAME_EXACT)};
    return span_has(code, at.pc) ? code_site(context, at) : NULL;
}

/* Its stack is of addresses in the code and in itself. */
static void walk_from(const struct binary *binary, u64 address, GRand *random)
{
    u64 words[256];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = g_rand_int(random) % 4
                       ? code.start + g_rand_int(random) % (code.end - code.start)
                       : STACK + g_rand_int(random) % 256 * 8;
    struct stack_piece piece = {STACK, {(const u8 *)words, sizeof words}};
    struct snapshot snapshot = {.registers.known = REGS_ALL, .stack = {&piece, 1}};
    for (size_t reg = 0; reg < REG_COUNT; reg++)
        snapshot.registers.value[reg] = STACK + g_rand_int(random) % 64 * 8;
    snapshot.registers.value[REG_PC] = address;
    struct walk_frame frames[DEPTH];
    walk_snapshot(&(struct walk){resolve, .context = binary->code, DEPTH, .frames = frames},
                  &snapshot);
}

static void ignore_rule(void *context, u64 address, struct rule rule)
{
    (void)context, (void)address, (void)rule;
}

static void look_into(struct binary *binary, const struct edit *edits, size_t count)
{
    owned(symbolizer) symbolizer = symbolizer_new(&binary->sources, binary->notes);
    owned(catalog) catalog = catalog_new(binary);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    g_autoptr(GRand) random = g_rand_new_with_seed((u32)count);
    for (size_t i = 0; i < MIN(count, PLACES_MAX); i++) {
        u64 address = code.start + edits[i].offset % (code.end - code.start);
        walk_from(binary, address, random);
        symbolizer_describe(symbolizer, address, frames);
        struct routine function = catalog_at(catalog, address);
        if (function.span.start < function.span.end && i % 8 == 0)
            body_free(body_new(catalog, &function));
    }
    const struct runtime *runtime = binary->sources.runtime;
    if (runtime && runtime->kind->list_rules)
        runtime->kind->list_rules(runtime, code, ignore_rule, NULL);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    if (!image)
        load_program();
    const struct edit *edits = (const struct edit *)data;
    size_t count = size / sizeof *edits;
    g_autofree u8 *damaged = g_memdup2(image, image_size);
    for (size_t i = 0; i < count; i++) {
        struct span section =
            g_array_index(sections, struct span, edits[i].section % sections->len);
        damaged[section.start + edits[i].offset % (section.end - section.start)] = edits[i].value;
    }
    struct debug_options options = {0};
    owned(binary) binary = binary_new(object_open_image((struct bytes){damaged, image_size}),
                                      &(struct debug_search){&options, "/none", .root = AT_FDCWD});
    if (binary)
        look_into(binary, edits, count);
    return 0;
}
