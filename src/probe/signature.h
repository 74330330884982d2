/* The names and types of functions' arguments, from DWARF, and the registers that they come in. */
#pragma once

#include "probe/bpf/protocol.h"
#include "process/binary.h"

enum value_kind {
    VALUE_UNKNOWN, /* there is no type: it may be a number or a string */
    VALUE_NONE,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOLEAN,
    VALUE_POINTER,
    VALUE_STRING,
    VALUE_UNSEEN, /* it is not in an integer register, or in none that is known */
};

struct value_type {
    const char *name, *type; /* interned; the first may be "" */
    enum value_kind kind;
    u8 size;
    u8 place; /* of its register among those for arguments */
};

struct signature {
    GArray *arguments; /* of struct value_type */
    struct value_type result;
    bool is_variadic;
};

DECLARE_DESTRUCTOR(signature)

/* Borrows `binary`. */
struct signatures *signatures_new(const struct binary *binary);
DECLARE_DESTRUCTOR(signatures)

/* Of the function that starts there; nullptr if DWARF has none. */
struct signature *signatures_find(struct signatures *signatures, u64 entry);

/* For struct site_rule. `signature` may be nullptr. */
u8 signature_strings(const struct signature *signature);
