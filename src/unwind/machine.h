/*
 * A symbolic machine: it follows what instructions do to registers and stack slots in terms of the
 * values that the registers had when it started.
 */
#pragma once

#include "isa/instruction.h"

enum {
    VALUE_LOADS_MAX = 2,
    MACHINE_SLOTS_MAX = 32,
};

/*
 * With no loads, root + offset[0]. With one, [root + offset[0]] + offset[1], and so on. A root
 * below REG_COUNT is that register's starting value; each higher one is some value that is not
 * followed.
 */
struct value {
    u32 root;
    u32 loads;
    s32 offset[VALUE_LOADS_MAX + 1];
};

struct machine {
    u64 pc;
    struct value registers[REG_PC];
    u32 next_root;
    /* The words that were written. Any other word has the content that it started with. */
    u32 slot_count;
    struct machine_slot {
        struct value address, content;
    } slots[MACHINE_SLOTS_MAX];
};

static inline struct value value_of_register(u8 reg)
{
    return (struct value){.root = reg};
}

static inline s32 value_addend(struct value value)
{
    return value.offset[value.loads];
}

struct value value_add(struct value value, s32 amount);
bool value_equal(struct value left, struct value right);
/* Whether the two differ by a constant. */
bool value_same_base(struct value left, struct value right);

void machine_init(struct machine *machine, u64 pc);
/* Applies the instruction's effect on data, and leaves `pc` alone. */
void machine_execute(struct machine *machine, const struct instruction *instruction);
/* Stops following each register that has its REG_BIT set. */
void machine_forget(struct machine *machine, u32 registers);
/* What has been written at `address`, or nullptr. */
const struct value *machine_written(const struct machine *machine, struct value address);
