/*
 * The entries of .eh_frame and .debug_frame. A frame description entry (FDE) covers a range of
 * code, and shares its first instructions and its encodings with others through a common one (CIE).
 */
#pragma once

#include "base/cursor.h"

struct cfi_section {
    struct bytes bytes;
    u64 address;
    bool is_debug_frame;
};

struct fde {
    struct span span; /* link-time addresses */
    bool is_signal_frame;
    u64 language_data; /* where its table of landing pads is, or 0 */
    /* for the row compiler */
    const struct cfi_section *section;
    struct cursor common_instructions, instructions;
    u64 code_alignment;
    s64 data_alignment;
    u64 return_column;
    u8 pointer_encoding, language_encoding;
};

/* False for a CIE, and for an entry that is damaged or of an unknown kind. */
bool fde_parse(const struct cfi_section *section, u64 offset, struct fde *fde);

/* The offset of the entry after the one at `offset`, or 0 if the list ends at `offset`. */
u64 fde_next_offset(const struct cfi_section *section, u64 offset);

/* Reads a pointer in one of the DW_EH_PE encodings. */
u64 cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor, u8 encoding);
