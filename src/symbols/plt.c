/*
 * Linkers lay out stubs in many ways, but each stub either jumps through a slot of the GOT, whose
 * relocation names the target, or pushes the index of that relocation for the lazy binder. So stubs
 * are decoded, not counted off.
 */
#include "symbols/plt.h"

#include "base/search.h"
#include "isa/instruction.h"
#include "object/sections.h"

struct stub_section {
    struct span span;
    struct bytes code;
};

struct plt {
    const struct object *object;
    Elf *elf;
    GArray *sections;
    /* Read when a stub is first asked for. */
    GArray *imports, *lazy_imports, *stubs;
};

struct plt *plt_new(const struct object *object, Elf *elf)
{
    struct plt *plt = g_new0(struct plt, 1);
    plt->object = object;
    plt->elf = elf;
    plt->sections = g_array_new(false, false, sizeof(struct stub_section));
    plt->imports = g_array_new(false, false, sizeof(struct import));
    plt->lazy_imports = g_array_new(false, false, sizeof(struct import));
    plt->stubs = g_array_new(false, false, sizeof(struct stub));
    for (struct section section = {}; object_is_native(object) && section_next(elf, &section);) {
        const char *name = section_name(elf, &section);
        if (!g_str_has_prefix(name, ".plt") && !g_str_equal(name, ".iplt"))
            continue;
        struct stub_section stubs = {section_span(&section), section_bytes(&section)};
        g_array_append_val(plt->sections, stubs);
    }
    return plt;
}

void plt_free(struct plt *plt)
{
    g_array_unref(plt->sections);
    g_array_unref(plt->imports);
    g_array_unref(plt->lazy_imports);
    g_array_unref(plt->stubs);
    g_free(plt);
}

static struct import import_of(const struct plt *plt, const struct section *table,
                               const Elf64_Rela *relocation)
{
    struct import import = {.slot = relocation->r_offset};
    u32 type = ELF64_R_TYPE(relocation->r_info);
    GElf_Sym symbol;
    if (type == R_X86_64_IRELATIVE)
        import.resolver = (u64)relocation->r_addend;
    else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
             gelf_getsym(elf_getdata(table->handle, nullptr), (int)ELF64_R_SYM(relocation->r_info),
                         &symbol))
        import.symbol = elf_strptr(plt->elf, table->header.sh_link, symbol.st_name);
    return import;
}

/* A section of them can take many megabytes, of which little is kept, so it is read in pieces. */
static void read_relocations(struct plt *plt, const struct section *section)
{
    struct section table = section_by_index(plt->elf, section->header.sh_link);
    bool is_lazy = g_str_equal(section_name(plt->elf, section), ".rela.plt");
    Elf64_Rela piece[2048];
    for (struct span rest = section_span(section); rest.start < rest.end;
         rest.start += sizeof piece) {
        size_t size =
            object_read(plt->object, rest.start, piece, MIN(sizeof piece, rest.end - rest.start));
        if (!size)
            return;
        for (size_t i = 0; i < size / sizeof *piece; i++) {
            struct import import = import_of(plt, &table, &piece[i]);
            if (import.symbol || import.resolver)
                g_array_append_val(plt->imports, import);
            if (is_lazy)
                g_array_append_val(plt->lazy_imports, import);
        }
    }
}

static const struct import *import_by_slot(const struct plt *plt, u64 slot)
{
    size_t after = array_count_at_or_below(plt->imports, struct import, slot);
    const struct import *import =
        after ? &g_array_index(plt->imports, struct import, after - 1) : nullptr;
    return import && import->slot == slot ? import : nullptr;
}

static const struct import *import_by_index(const struct plt *plt, s32 index)
{
    return (u32)index < plt->lazy_imports->len
               ? &g_array_index(plt->lazy_imports, struct import, index)
               : nullptr;
}

/* Makes a stub of each run of instructions up to a jump. */
static void decode_stubs(struct plt *plt, const struct stub_section *section)
{
    u64 start = 0;
    const struct import *import = nullptr;
    struct instruction instruction;
    for (u64 at = 0; at < section->code.size; at += instruction.length) {
        struct bytes code = {section->code.data + at, section->code.size - at};
        if (!instruction_decode(code, section->span.start + at, &instruction))
            instruction = (struct instruction){.length = 1, .is_padding = true};
        if (instruction.is_padding)
            continue;
        start = start ? start : section->span.start + at;
        if (instruction.effect == EFFECT_PUSH && instruction.has_constant)
            import = import_by_index(plt, instruction.offset);
        if (instruction.flow != FLOW_JUMP)
            continue;
        if (instruction.destination == DESTINATION_SLOT)
            import = import_by_slot(plt, instruction.target);
        struct stub stub = {start, import ? import->symbol : nullptr,
                            import ? import->resolver : 0};
        g_array_append_val(plt->stubs, stub);
        start = 0;
        import = nullptr;
    }
}

const GArray *plt_imports(struct plt *plt)
{
    if (plt->imports->len)
        return plt->imports;
    for (struct section section = {}; section_next(plt->elf, &section);)
        if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
            read_relocations(plt, &section);
    array_sort_by_address(plt->imports);
    return plt->imports;
}

static void read_stubs(struct plt *plt)
{
    plt_imports(plt);
    for (guint i = 0; i < plt->sections->len; i++)
        decode_stubs(plt, &g_array_index(plt->sections, struct stub_section, i));
    array_sort_by_address(plt->stubs);
}

bool plt_find(struct plt *plt, u64 address, struct stub *stub)
{
    for (guint i = 0; i < plt->sections->len; i++) {
        struct span span = g_array_index(plt->sections, struct stub_section, i).span;
        if (!span_has(span, address))
            continue;
        if (!plt->stubs->len)
            read_stubs(plt);
        size_t after = array_count_at_or_below(plt->stubs, struct stub, address);
        *stub = after ? g_array_index(plt->stubs, struct stub, after - 1) : (struct stub){};
        return span_has(span, stub->start);
    }
    return false;
}
