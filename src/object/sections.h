/* The sections of an ELF file. Their bytes belong to the libelf handle, which may be nullptr. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

struct section {
    Elf_Scn *handle; /* nullptr if there is no such section */
    GElf_Shdr header;
};

/* Steps from a zeroed `section` through all sections. */
bool section_next(Elf *elf, struct section *section);
const char *section_name(Elf *elf, const struct section *section);

struct section section_by_index(Elf *elf, size_t index);
struct section section_by_type(Elf *elf, u32 type);
/* Passes over a section that has no content in this file. */
struct section section_by_name(Elf *elf, const char *name);

/* The content, decompressed; empty if it is absent or damaged. */
struct bytes section_bytes(const struct section *section);

static inline struct span section_span(const struct section *section)
{
    return (struct span){section->header.sh_addr,
                         section->header.sh_addr + section->header.sh_size};
}
