#include "object/sections.h"

bool section_next(Elf *elf, struct section *section)
{
    section->handle = elf_nextscn(elf, section->handle);
    if (section->handle && gelf_getshdr(section->handle, &section->header))
        return true;
    *section = (struct section){};
    return false;
}

const char *section_name(Elf *elf, const struct section *section)
{
    size_t names = 0;
    const char *name = elf_getshdrstrndx(elf, &names) == 0
                           ? elf_strptr(elf, names, section->header.sh_name)
                           : nullptr;
    return name ? name : "";
}

struct section section_by_index(Elf *elf, size_t index)
{
    struct section section = {.handle = elf_getscn(elf, index)};
    return gelf_getshdr(section.handle, &section.header) ? section : (struct section){};
}

struct section section_by_type(Elf *elf, u32 type)
{
    struct section section = {};
    while (section_next(elf, &section) && section.header.sh_type != type)
        continue;
    return section;
}

struct section section_by_name(Elf *elf, const char *name)
{
    struct section section = {};
    while (section_next(elf, &section))
        if (section.header.sh_type != SHT_NOBITS && strcmp(section_name(elf, &section), name) == 0)
            break;
    return section;
}

struct bytes section_bytes(const struct section *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section->handle, &header) ||
        ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section->handle, 0, 0) < 0))
        return (struct bytes){};
    const Elf_Data *data = elf_getdata(section->handle, nullptr);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){};
}
