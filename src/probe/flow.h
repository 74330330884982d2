/*
 * A function's instructions, found by following its flow of control. Padding and data are not among
 * them.
 */
#pragma once

#include "isa/probing.h"
#include "probe/catalog.h"

/* How an instruction can end a call. */
enum leaving {
    LEAVES_NOT,
    LEAVES_BY_RETURN,
    LEAVES_BY_JUMP,      /* a tail call, if `exit_condition` holds */
    LEAVES_IF_ELSEWHERE, /* an indirect jump: a tail call, if it goes outside the function */
};

struct step {
    u64 address;
    struct instruction instruction;
    struct probe_traits traits;
    enum leaving leaving;
    u8 exit_condition;
    bool is_target; /* of a jump, a table or an exception */
};

struct body {
    GArray *parts;     /* of struct routine: the function, and then its cold parts */
    GArray *steps;     /* in order of address */
    const char *doubt; /* why some returns may be missing, or nullptr */
};

struct body *body_new(struct catalog *catalog, const struct routine *function);
DECLARE_DESTRUCTOR(body)

/* nullptr if no instruction starts there. */
const struct step *body_step_at(const struct body *body, u64 address);

/* nullptr if the address is in none. */
const struct routine *body_part_at(const struct body *body, u64 address);

static inline const struct step *body_step(const struct body *body, guint index)
{
    return &g_array_index(body->steps, struct step, index);
}
