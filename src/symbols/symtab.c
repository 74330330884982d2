#include "symbols/symtab.h"

#include "base/search.h"
#include "object/sections.h"

struct entry {
    struct symbol symbol;
    u8 binding;
    bool is_label;       /* neither typed as a function nor sized */
    bool is_old_version; /* kept only for programs that were linked long ago */
    u32 enclosing;       /* 1 + the index of a symbol that starts earlier and reaches this one */
};

struct symtab {
    GArray *entries;
};

struct symtab *symtab_new(void)
{
    struct symtab *symtab = g_new(struct symtab, 1);
    symtab->entries = g_array_new(false, false, sizeof(struct entry));
    return symtab;
}

void symtab_free(struct symtab *symtab)
{
    g_array_unref(symtab->entries);
    g_free(symtab);
}

static bool names_code(Elf *elf, const Elf64_Sym *symbol)
{
    u8 type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name)
        return false;
    /* Assembly often leaves out the type. */
    if (type == STT_NOTYPE)
        return section_by_index(elf, symbol->st_shndx).header.sh_flags & SHF_EXECINSTR;
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool is_object_in_code(Elf *elf, const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
           (section_by_index(elf, symbol->st_shndx).header.sh_flags & SHF_EXECINSTR);
}

static bool add_table(struct symtab *symtab, Elf *elf, u32 type, const char *object_suffix)
{
    enum {
        VERSION_HIDDEN = 0x8000
    };
    struct section table = section_by_type(elf, type);
    struct section strings = section_by_index(elf, table.header.sh_link);
    struct section version_table =
        type == SHT_DYNSYM ? section_by_type(elf, SHT_GNU_versym) : (struct section){};
    Elf_Data *symbols = elf_getdata(table.handle, nullptr);
    struct bytes names = section_bytes(&strings);
    if (!symbols || !names.size || names.data[names.size - 1])
        return false;

    struct cursor versions = cursor_over(section_bytes(&version_table));
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        bool is_hidden = cursor_u16(&versions) & VERSION_HIDDEN;
        const char *name =
            symbol.st_name < names.size ? (const char *)names.data + symbol.st_name : nullptr;
        if (!name || !(object_suffix ? g_str_has_suffix(name, object_suffix) &&
                                           is_object_in_code(elf, &symbol)
                                     : names_code(elf, &symbol)))
            continue;
        struct entry entry = {
            .symbol = {symbol.st_value, symbol.st_size, name,
                       ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC},
            .binding = ELF64_ST_BIND(symbol.st_info),
            .is_label = ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE && !symbol.st_size,
            .is_old_version = is_hidden,
        };
        g_array_append_val(symtab->entries, entry);
    }
    return true;
}

/* A file that was stripped in part keeps a table too, so the debug file's counts as well. */
void symtab_add(struct symtab *symtab, Elf *own, Elf *debug)
{
    add_table(symtab, debug, SHT_SYMTAB, nullptr);
    add_table(symtab, own, SHT_SYMTAB, nullptr);
    add_table(symtab, own, SHT_DYNSYM, nullptr);
}

void symtab_add_objects(struct symtab *symtab, Elf *elf, const char *suffix)
{
    if (!add_table(symtab, elf, SHT_SYMTAB, suffix))
        add_table(symtab, elf, SHT_DYNSYM, suffix);
}

void symtab_add_symbol(struct symtab *symtab, struct symbol symbol)
{
    g_array_append_vals(symtab->entries, &(struct entry){symbol, STB_GLOBAL}, 1);
}

GArray *symtab_list(const struct symtab *symtab)
{
    GArray *symbols = g_array_sized_new(false, false, sizeof(struct symbol), symtab->entries->len);
    for (guint i = 0; i < symtab->entries->len; i++)
        g_array_append_val(symbols, g_array_index(symtab->entries, struct entry, i).symbol);
    return symbols;
}

/* The vDSO's own names tell its functions from libc's. glibc's __GI_ aliases are for its linker. */
static u8 obscurity(const char *name)
{
    if (g_str_has_prefix(name, "__vdso_"))
        return 0;
    return g_str_has_prefix(name, "__GI_") ? 255 : (u8)MIN(strspn(name, "_") + 1, 254);
}

/* Lower is better. Each criterion outweighs all that follow it. */
static u64 alias_penalty(const struct entry *entry)
{
    const char *name = entry->symbol.name;
    size_t length = strcspn(name, "@");
    bool is_old_version = entry->is_old_version || (name[length] && name[length + 1] != '@');
    u64 penalty = !entry->symbol.size;
    penalty = penalty << 1 | !entry->symbol.is_ifunc;
    penalty = penalty << 1 | (entry->binding == STB_LOCAL);
    penalty = penalty << 1 | is_old_version;
    penalty = penalty << 8 | obscurity(name);
    return penalty << 32 | length;
}

static bool is_better_alias(const struct entry *entry, const struct entry *than)
{
    u64 penalty = alias_penalty(entry), other = alias_penalty(than);
    return penalty != other ? penalty < other : strcmp(entry->symbol.name, than->symbol.name) < 0;
}

static bool covers(const struct entry *entry, u64 address)
{
    return address - entry->symbol.start < entry->symbol.size;
}

/* 1 + the index of the innermost symbol, from entry `after` - 1 outwards, that covers `address`. */
static u32 find_covering(const struct entry *entries, u32 after, u64 address)
{
    while (after && !covers(&entries[after - 1], address))
        after = entries[after - 1].enclosing;
    return after;
}

void symtab_seal(struct symtab *symtab)
{
    array_sort_by_address(symtab->entries);
    struct entry *entries = (struct entry *)symtab->entries->data;
    u32 kept = 0;
    for (guint i = 0; i < symtab->entries->len; i++) {
        struct entry entry = entries[i], *last = kept ? &entries[kept - 1] : nullptr;
        if (last && last->symbol.start == entry.symbol.start) {
            entry.enclosing = last->enclosing;
            if (is_better_alias(&entry, last))
                *last = entry;
            continue;
        }
        entry.enclosing = find_covering(entries, kept, entry.symbol.start);
        if (!entry.enclosing || !entry.is_label)
            entries[kept++] = entry;
    }
    g_array_set_size(symtab->entries, kept);
}

const struct symbol *symtab_find(const struct symtab *symtab, u64 address, u64 *next)
{
    const struct entry *entries = (const struct entry *)symtab->entries->data;
    u32 after = (u32)array_count_at_or_below(symtab->entries, struct entry, address);
    *next = after < symtab->entries->len ? entries[after].symbol.start : ~0ULL;
    u32 covering = find_covering(entries, after, address);
    if (covering)
        return &entries[covering - 1].symbol;
    return after && !entries[after - 1].symbol.size ? &entries[after - 1].symbol : nullptr;
}
