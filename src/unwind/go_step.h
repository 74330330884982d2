/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The steps by which a walk crosses between Go's stacks. This is compiled for BPF and for the host.
 *
 * A thread, which Go calls a machine, has a system stack and runs one goroutine at a time. Each
 * stack has a struct g, which says where it was left. These offsets are the same in every version.
 */
#pragma once

#include "unwind/rule.h"

enum {
    G_STACK_LOW = 0,
    G_STACK_HIGH = 8,
    G_MACHINE = 48,
    G_SAVED_SP = 56,
    G_SAVED_PC = 64,
    MACHINE_SYSTEM_G = 0,
};

/* What a walk knows of the thread, beyond the frame that it is at. */
struct go_thread {
    u64 pointer, r14;        /* as they were in the sample; 0 if not known */
    u64 system_sp;           /* where the next callback was entered, once one has been passed */
    bool has_left_goroutine; /* so that the machine may have another by now */
};

/* 0 if it cannot be read, as no word near 0 can. A reader leaves that in `value`. */
ALWAYS_INLINE u64 go_word(u64 base, s64 offset, stack_reader *read, void *memory)
{
    u64 value = 0;
    read(memory, base + (u64)offset, &value);
    return value;
}

ALWAYS_INLINE u64 go_machine_of(u64 g, stack_reader *read, void *memory)
{
    u64 machine = go_word(g, G_MACHINE, read, memory);
    return go_word(go_word(machine, MACHINE_SYSTEM_G, read, memory), G_MACHINE, read, memory) ==
                   machine
               ? machine
               : 0;
}

/*
 * The current g is usually the last word of thread-local storage. Go's own code also has it in r14.
 */
ALWAYS_INLINE u64 go_find_machine(u64 pointer, u64 r14, stack_reader *read, void *memory)
{
    u64 machine = go_machine_of(go_word(pointer, -WORD, read, memory), read, memory);
    return machine ? machine : go_machine_of(r14, read, memory);
}

enum go_outcome {
    GO_STUCK,
    GO_ROOT,
    GO_STEPPED,
};

/*
 * The frame of a function that has moved the stack pointer is as the rule says, from where that was
 * before. The rule's addend is the offset of the machine's goroutine, or that of asmcgocall's
 * slots.
 */
ALWAYS_INLINE enum go_outcome go_step(const struct rule *rule, struct rule_state *state,
                                      struct go_thread *thread, stack_reader *read, void *memory)
{
    u64 sp = state->sp, pc = 0;
    if (rule->kind == RULE_GO_SCHEDULER) {
        thread->has_left_goroutine = true;
    } else if (rule->kind == RULE_GO_FRAME_POINTER) {
        sp = state->bp;
    } else if (rule->kind == RULE_GO_CALL_TO_C) {
        u64 g = go_word(sp, rule->cfa_addend + WORD, read, memory),
            depth = go_word(sp, rule->cfa_addend, read, memory);
        sp = g ? go_word(g, G_STACK_HIGH, read, memory) - depth : depth;
    } else if (rule->kind == RULE_GO_NEW_STACK && thread->has_left_goroutine) {
        return GO_ROOT;
    } else {
        u64 machine = go_find_machine(thread->pointer, thread->r14, read, memory), g = 0;
        bool is_callback = rule->kind == RULE_GO_CALLBACK;
        if (!machine ||
            !read(memory, machine + (u64)(is_callback ? MACHINE_SYSTEM_G : rule->cfa_addend), &g))
            return GO_STUCK;
        if (!g && rule->kind == RULE_GO_NEW_STACK)
            return GO_ROOT;
        sp = is_callback && thread->system_sp ? thread->system_sp
                                              : go_word(g, G_SAVED_SP, read, memory);
        if (is_callback)
            thread->system_sp = go_word(sp, 0, read, memory);
        /* The return address may have stayed behind on the old stack. */
        if (rule->kind == RULE_GO_NEW_STACK)
            pc = go_word(g, G_SAVED_PC, read, memory);
    }
    u64 cfa = sp + (u64)(pc ? 0 : rule->cfa_offset);
    pc = pc || !sp ? pc : go_word(cfa, -WORD, read, memory);
    if (!pc || pc > FRAME_ADDRESS_MASK)
        return GO_STUCK;
    *state = (struct rule_state){pc, cfa};
    return GO_STEPPED;
}
