/* A range of executable memory in a process, and an array of them in order of address. */
#pragma once

#include <glib.h>

#include "base/types.h"

enum mapping_state {
    MAPPING_UNOPENED,
    MAPPING_OPEN,
    MAPPING_UNREADABLE,
    MAPPING_GENERATED,
};

struct mapping {
    struct span span;
    u64 offset; /* in the file, of span.start */
    u64 time;   /* by which it was made */
    /* The kernel gives either the build id or the device and inode. */
    GRefString *path, *build_id;
    u64 device, inode;
    u32 generation; /* of the inode, whose number can be reused; 0 if not known */
    bool is_anonymous, is_deleted;

    u64 checked_at; /* for the use of those who have to ask /proc whether it is still there */

    enum mapping_state state;
    /* Once open: */
    struct binary *binary;
    u64 bias;                        /* a run-time address less its link-time address */
    struct trampolines *trampolines; /* if it is generated, and of that kind */
};

/* Sets `path` and the flags from the name that the kernel shows for the mapping. */
void mapping_set_name(struct mapping *mapping, const char *name);

struct mapping mapping_copy(const struct mapping *mapping);
void mapping_clear(struct mapping *mapping);

struct object;

/* False unless it is of one of the file's code segments. */
bool mapping_find_bias(const struct mapping *mapping, const struct object *file, u64 *bias);

/* An array that clears the mappings which leave it. */
GArray *mappings_new(void);
/* Cuts the span out of them. Returns the index at which the hole is. */
guint mappings_unmap(GArray *mappings, struct span span);
