/*
 * A section that is read only as far as it is used. Debug sections are large, and a profile touches
 * little of them. Bytes never move once read. One that is compressed is read whole when first used.
 */
#pragma once

#include "object/object.h"
#include "object/sections.h"

/* All zeros is an empty section. */
struct lazy_section {
    u64 size;
    /* private */
    const struct object *object;
    struct span in_file;
    u32 compression;
    u8 *data;
    u8 *is_block_read;
    GThread *unpacker;
};

/* Leaves the section empty if it is damaged, or larger than 4 GiB. */
void lazy_section_init(struct lazy_section *lazy, const struct object *object, Elf *elf,
                       const struct section *section);
void lazy_section_clear(struct lazy_section *lazy);

/* Starts to decompress a large section on another thread. The struct must not move after that. */
void lazy_section_prefetch(struct lazy_section *lazy);

/*
 * A cursor on up to `size` bytes from `offset`, whose offsets count from the section's start. It is
 * broken if they cannot be read, as when the file has changed.
 */
struct cursor lazy_section_read(struct lazy_section *lazy, u64 offset, u64 size);

/* The string at `offset`, or nullptr. */
const char *lazy_section_string(struct lazy_section *lazy, u64 offset);
