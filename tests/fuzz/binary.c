/*
 * Damages a real program, and then walks, names and plans probes in it. FUZZ_PROGRAM is its path,
 * and FUZZ_SECTIONS a regular expression for the sections to damage. The input is a list of edits,
 * of which the first FUZZ_PLACES also pick an address to look at.
 */
#include "process/binary.h"

#include <fcntl.h>

#include "fuzz.h"
#include "probe/flow.h"
#include "unwind/walk.h"

enum {
    DEPTH = 32,
    STACK_WORDS = 256,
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
static size_t places_max;
static u64 stack[256 * STACK_WORDS];

/* See meson.build. */
void ignore_comparison(void);
__attribute__((no_sanitize("coverage"))) void ignore_comparison(void)
{
}

static void load_program(void)
{
    const char *path = g_getenv("FUZZ_PROGRAM");
    places_max = strtoul(g_getenv("FUZZ_PLACES"), nullptr, 10);
    g_file_get_contents(path, &image, &image_size, nullptr);
    owned(object) object = object_open_path(path);
    g_autoptr(Elf) elf = object_begin_elf(object);
    code = object_code_span(object);
    sections = g_array_new(false, false, sizeof(struct span));
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *each = nullptr; (each = elf_nextscn(elf, each)) && gelf_getshdr(each, &header);) {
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
    return span_has(code, at.pc) ? code_site(context, at) : nullptr;
}

/* Addresses in the code and in itself. */
static void fill_stack(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        stack[i] = g_rand_int(random) % 4
                       ? code.start + g_rand_int(random) % (code.end - code.start)
                       : STACK + g_rand_int(random) % STACK_WORDS * sizeof *stack;
}

/* `choice` picks the part of the stack, and where the registers point in it. */
static void walk_from(const struct binary *binary, u64 address, u32 choice)
{
    const u64 *words = stack + choice % (G_N_ELEMENTS(stack) - STACK_WORDS);
    struct stack_piece piece = {STACK, {(const u8 *)words, STACK_WORDS * sizeof *words}};
    struct snapshot snapshot = {.registers.known = REGS_ALL, .stack = {&piece, 1}};
    for (size_t reg = 0; reg < REG_COUNT; reg++)
        snapshot.registers.value[reg] = STACK + (choice >> reg) % 64 * sizeof *words;
    snapshot.registers.value[REG_PC] = address;
    struct walk_frame frames[DEPTH];
    walk_snapshot(&(struct walk){resolve, .context = binary->code, DEPTH, .frames = frames},
                  &snapshot);
}

static void ignore_rule(void *, u64, struct rule)
{
}

static void look_into(struct binary *binary, const struct edit *edits, size_t count)
{
    owned(symbolizer) symbolizer = symbolizer_new(&binary->sources, binary->notes);
    owned(catalog) catalog = catalog_new(binary);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    for (size_t i = 0; i < MIN(count, places_max); i++) {
        u64 address = code.start + edits[i].offset % (code.end - code.start);
        walk_from(binary, address, edits[i].offset);
        symbolizer_describe(symbolizer, address, frames);
        struct routine function = catalog_at(catalog, address);
        if (function.span.start < function.span.end && i % 8 == 0)
            body_free(body_new(catalog, &function));
    }
    const struct runtime *runtime = binary->sources.runtime;
    if (runtime && runtime->kind->list_rules)
        runtime->kind->list_rules(runtime, code, ignore_rule, nullptr);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    if (!image) {
        load_program();
        fill_stack();
    }
    const struct edit *edits = (const struct edit *)data;
    size_t count = size / sizeof *edits;
    g_autofree u8 *damaged = g_memdup2(image, image_size);
    for (size_t i = 0; i < count; i++) {
        struct span section =
            g_array_index(sections, struct span, edits[i].section % sections->len);
        damaged[section.start + edits[i].offset % (section.end - section.start)] = edits[i].value;
    }
    struct debug_options options = {};
    owned(binary) binary = binary_new(object_open_image((struct bytes){damaged, image_size}),
                                      &(struct debug_search){&options, "/none", .root = AT_FDCWD});
    if (binary)
        look_into(binary, edits, count);
    return 0;
}
