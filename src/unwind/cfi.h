/* A file's call frame information (CFI), indexed by address. It never changes once built. */
#pragma once

#include "base/scope.h"
#include "unwind/fde.h"

/* Any of these may be empty. Their bytes must outlive the index. */
struct cfi_sections {
    struct cfi_section eh_frame, eh_frame_hdr, debug_frame;
};

struct cfi *cfi_new(const struct cfi_sections *sections);
DECLARE_DESTRUCTOR(cfi)

/* Where .eh_frame starts according to its header, or 0. */
u64 cfi_locate_eh_frame(const struct cfi_section *eh_frame_hdr);

bool cfi_find(const struct cfi *cfi, u64 address, struct fde *fde);

/* For an address that no FDE covers: from the end of the one before to the start of the next. */
struct span cfi_gap(const struct cfi *cfi, u64 address);

struct cfi_range {
    const struct cfi *cfi;
    struct span span;
    size_t index;
};

/* Steps through the FDEs that overlap `span`, in order of address. */
struct cfi_range cfi_range_begin(const struct cfi *cfi, struct span span);
bool cfi_range_next(struct cfi_range *range, struct fde *fde);
