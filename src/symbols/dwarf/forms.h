/* The ways in which DWARF encodes a value (DWARF 5, 7.5.5). */
#pragma once

#include "base/cursor.h"

/* What the size of a value can depend on. */
struct encoding {
    u16 version;
    u8 offset_size, address_size;
};

/* A value as it is stored. For a string that lies in the entry itself, `number` is its address. */
struct attribute {
    u64 number;
    u16 form; /* 0 if the attribute is absent */
};

enum {
    FORM_VARIES = 0xff
};

/* In bytes, or FORM_VARIES. */
u8 form_size(u64 form, struct encoding encoding);

/* Reads any form but an implicit constant. A block is passed over. */
struct attribute form_read(struct cursor *cursor, u64 form, struct encoding encoding);
