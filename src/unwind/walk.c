/*
 * A frame enters a stack only if it lies in mapped code and, unless it was interrupted, a call
 * precedes it. A step that rests on an assumption is borne out only by a true root further up: if
 * the walk ends anywhere else, every frame from that step on is dropped.
 */
#include "unwind/generated.h"
#include "unwind/stepping.h"

static void begin(struct walk *walk)
{
    walk->count = walk->certain_count = 0;
    walk->cut = CUT_NONE;
}

bool walk_finish(struct walk *walk, enum cut cut)
{
    walk->cut = cut;
    if (cut != CUT_NONE && cut != CUT_DEPTH && walk->certain_count) {
        walk->count = walk->certain_count;
        if (cut != CUT_BUFFER_FULL && cut != CUT_STACK_MISSING && cut != CUT_OTHER_STACK)
            walk->cut = CUT_NO_INFO;
    }
    return false;
}

/* The step from the last frame led nowhere. */
static bool finish_astray(struct walk *walk)
{
    return walk_finish(walk, walk->only_frame_pointers ? CUT_FRAME_POINTER : CUT_BAD_INFO);
}

void walk_doubt_last_step(struct walk *walk)
{
    if (!walk->certain_count)
        walk->certain_count = walk->count;
}

static bool is_plausible_caller(const struct walk *walk, const struct site *site)
{
    if (!site || site->is_implausible)
        return false;
    /* In both cases, the frame in between had no frame pointer. */
    switch (walk_last_site(walk)->basis) {
    case BASIS_GENERATED: /* compiled code cannot call it directly */
        return !site->is_direct_call || site->basis != BASIS_TABLE;
    case BASIS_BUILT_IN: /* compiled code enters a runtime through a function with a prologue */
        return walk->only_frame_pointers ||
               (walk->has_generated_code && site->basis != BASIS_TABLE);
    default:
        return true;
    }
}

bool walk_admit(struct walk *walk, u64 frame)
{
    const struct site *site = walk->resolve(walk->context, frame);
    if (walk->count && !is_plausible_caller(walk, site))
        return finish_astray(walk);
    if (!site)
        return walk_finish(walk, CUT_UNKNOWN_MAPPING);
    if (walk->count == walk->max_depth)
        return walk_finish(walk, CUT_DEPTH);
    walk->frames[walk->count++] = (struct walk_frame){frame, site};

    if (row_is_root(&site->derived->row))
        return walk_finish(walk, CUT_NONE);
    if (!walk->only_frame_pointers && site->basis >= BASIS_LIKELY)
        walk_doubt_last_step(walk);
    return true;
}

/* A process starts with argc on its stack, then pointers to the arguments above, and a zero. */
static bool holds_arguments(const struct stack_copy *stack, u64 sp)
{
    enum {
        ARGUMENTS_MAX = 1 << 20,
        STRINGS_WITHIN = 16 << 20
    };
    u64 count = 0, first = 0, last = 0;
    return stack_copy_read(stack, sp, WORD, &count) && count - 1 < ARGUMENTS_MAX &&
           stack_copy_read(stack, sp + WORD, WORD, &first) && first - sp < STRINGS_WITHIN &&
           !(stack_copy_read(stack, sp + (count + 1) * WORD, WORD, &last) && last);
}

static bool is_root_here(const struct site *site, const struct frame_state *frame, u64 first_sp)
{
    enum {
        ENTRY_SLACK = 4 * WORD /* entry code aligns the stack, and may push or pop a word or two */
    };
    const struct registers *registers = &frame->registers;
    if (site->is_in_clone)
        return (registers->known & REG_BIT(REG_AX)) && registers->value[REG_AX] == 0;
    u64 lowest = registers->value[REG_SP] - ENTRY_SLACK;
    for (u64 sp = lowest; site->is_entry_code && sp - lowest <= 2ULL * ENTRY_SLACK; sp += WORD)
        if (first_sp ? sp == first_sp : holds_arguments(frame->stack, sp))
            return true;
    return false;
}

static enum row_outcome apply_site(struct walk *walk, const struct site *site,
                                   const struct frame_state *frame, struct registers *caller)
{
    if (walk->only_frame_pointers || site->basis == BASIS_GENERATED) {
        struct derived derived;
        const struct row *row = walk->only_frame_pointers ? &row_with_frame_pointer
                                                          : generated_row(walk, frame, &derived);
        return row && row_apply(row, frame, caller) == ROW_APPLIED ? ROW_APPLIED : ROW_INVALID;
    }
    enum row_outcome outcome = row_apply(&site->derived->row, frame, caller);
    struct row other;
    if (outcome == ROW_NEEDS_REGISTER && site_row_on_stack_pointer(site, &other)) {
        walk_doubt_last_step(walk);
        return row_apply(&other, frame, caller);
    }

    /*
     * In a runtime, callees take arguments off the stack, so the code does not give a frame's size.
     */
    u64 size = walk->has_generated_code ? 0 : (u64)site->derived->frame_size;
    if (outcome == ROW_APPLIED && size &&
        caller->value[REG_SP] - frame->registers.value[REG_SP] != size)
        return ROW_INVALID;
    return outcome;
}

/* A table goes on pointing at a slot that an epilogue has popped, which perf does not copy. */
static void keep_popped_frame_pointer(struct walk *walk, const struct frame_state *frame,
                                      struct registers *caller)
{
    const struct register_rule *rule = &walk_last_site(walk)->derived->row.registers[REG_BP];
    if (!(frame->registers.known & ~caller->known & REG_BIT(REG_BP)) ||
        rule->kind != REGISTER_SAVED || rule->base != BASE_CFA ||
        caller->value[REG_SP] + (u64)(s64)rule->offset >= frame->registers.value[REG_SP])
        return;
    caller->value[REG_BP] = frame->registers.value[REG_BP];
    caller->known |= REG_BIT(REG_BP);
    walk_doubt_last_step(walk);
}

/* Moves `frame` from the last frame of the walk to its caller. */
static bool step(struct walk *walk, struct frame_state *frame, u64 first_sp)
{
    const struct site *site = walk_last_site(walk);
    if (is_root_here(site, frame, first_sp))
        return walk_finish(walk, CUT_NONE);
    if (site->basis == BASIS_NONE && walk->has_generated_code && !walk->only_frame_pointers)
        generated_presume_built_in(walk, frame);
    if (!walk->only_frame_pointers &&
        (site->basis == BASIS_NONE || site->basis == BASIS_UNREADABLE))
        return walk_finish(walk, site->basis == BASIS_NONE ? CUT_NO_INFO : CUT_UNREADABLE_FILE);

    struct registers caller;
    frame->bias = frame->registers.value[REG_PC] - site->at.pc;
    if (site_has_own_step(site) && !walk->only_frame_pointers)
        return code_describe(site->code)->runtime->kind->step(walk, frame);
    switch (apply_site(walk, site, frame, &caller)) {
    case ROW_APPLIED:
        break;
    case ROW_NEEDS_REGISTER:
        return walk_finish(walk, CUT_REGISTER_LOST);
    case ROW_NEEDS_MEMORY:
        return walk_finish(walk, CUT_STACK_MISSING);
    case ROW_INVALID:
        return finish_astray(walk);
    }
    bool switches_stack = site->derived->row.is_signal_frame ||
                          site->derived->row.cfa.reg == REG_CONTEXT || site->verdict;
    bool went_down = caller.value[REG_SP] < frame->registers.value[REG_SP];
    if (caller.value[REG_PC] > FRAME_ADDRESS_MASK || (went_down && !switches_stack))
        return finish_astray(walk);
    keep_popped_frame_pointer(walk, frame, &caller);
    frame->registers = caller;
    return true;
}

/* Walks on from `frame`. Says whether it paused, just past a frame that hands an exception over. */
static bool unwind(struct walk *walk, u64 frame, struct frame_state *state, u64 first_sp)
{
    while (walk_admit(walk, frame) && step(walk, state, first_sp)) {
        const struct site *callee = walk_last_site(walk);
        frame = state->registers.value[REG_PC];
        if (walk->only_frame_pointers)
            continue;
        if (callee->handover)
            return true;
        frame |= callee->derived->row.is_signal_frame ? FRAME_EXACT : 0;
    }
    return false;
}

/* Keeps the frames from `frame` on only if they reach a root. */
static bool attempt(struct walk *walk, u64 frame, struct frame_state state, u64 first_sp)
{
    struct walk before = *walk;
    walk_doubt_last_step(walk);
    if (!unwind(walk, frame, &state, first_sp) && (walk->cut == CUT_NONE || walk->cut == CUT_DEPTH))
        return true;
    *walk = before;
    return false;
}

/*
 * Once the landing pad has replaced the handler's return address, rcx has the distance to that word
 * from the frame's own, and then its address. It is GCC's EH_RETURN_STACKADJ_RTX.
 */
static bool attempt_landing_pad(struct walk *walk, struct frame_state state,
                                const struct snapshot *snapshot)
{
    u64 cx = snapshot->registers.value[REG_CX], sp = state.registers.value[REG_SP], pad = 0;
    u64 slot = cx >= sp ? cx : sp - WORD + cx;
    if (walk->count > 1 || !(snapshot->registers.known & REG_BIT(REG_CX)) ||
        !stack_copy_read(state.stack, slot, WORD, &pad) || pad > FRAME_ADDRESS_MASK)
        return false;
    state.registers.value[REG_PC] = pad;
    state.registers.value[REG_SP] = slot + WORD;
    return attempt(walk, pad | FRAME_EXACT, state, snapshot->first_sp);
}

/*
 * libgcc enters an exception's handler by overwriting its own saved registers and return address
 * with the handler's, and last of all moves the stack pointer. No table tells of that.
 */
static bool unwind_past_handover(struct walk *walk, struct frame_state state,
                                 const struct snapshot *snapshot)
{
    const struct site *site = walk_last_site(walk);
    u64 first_sp = snapshot->first_sp;
    u64 pc = state.registers.value[REG_PC], sp = state.registers.value[REG_SP], word = 0;
    if (site->derived->row.cfa.reg != REG_BP) /* all is in place, and `pc` is the landing pad */
        return attempt(walk, pc | FRAME_EXACT, state, first_sp);

    /* If the return address is the handler's already, its frame starts above the original. */
    struct frame_state handler = state;
    for (u64 slot = sp; stack_copy_read(state.stack, slot, WORD, &word); slot += WORD) {
        handler.registers.value[REG_SP] = slot + WORD;
        if (word == pc && attempt(walk, pc, handler, first_sp))
            return true;
    }
    if (site->handover != HANDOVER_BEGUN)
        return attempt_landing_pad(walk, state, snapshot);
    state.registers.known &= REG_BIT(REG_PC) | REG_BIT(REG_SP);
    return attempt(walk, pc, state, first_sp);
}

static void unwind_from(struct walk *walk, u64 frame, const struct registers *registers,
                        const struct snapshot *snapshot)
{
    struct frame_state state = {*registers, &snapshot->stack, 0};
    walk->go_thread =
        (struct go_thread){snapshot->thread_pointer, snapshot->registers.value[REG_14]};
    if (unwind(walk, frame, &state, snapshot->first_sp) &&
        !unwind_past_handover(walk, state, snapshot))
        walk_finish(walk, CUT_REGISTER_LOST);
}

/* A walk can go astray long before it fails. Says whether it has to be done again. */
static bool finds_wrong_row(const struct walk *walk)
{
    for (u32 i = 0; walk->cut != CUT_NONE && walk->cut != CUT_DEPTH && i < walk->count; i++)
        if (site_audit(walk->frames[i].site))
            return true;
    return false;
}

void walk_snapshot(struct walk *walk, const struct snapshot *snapshot)
{
    u64 frame = (snapshot->registers.value[REG_PC] & FRAME_ADDRESS_MASK) | FRAME_EXACT;
    if (snapshot->is_32_bit) {
        walk_frames(walk, &frame, 1, CUT_32_BIT);
        return;
    }
    do {
        begin(walk);
        unwind_from(walk, frame, &snapshot->registers, snapshot);
    } while (finds_wrong_row(walk));
}

/* Says whether the walk goes on past the last of `frames`. */
static bool adopt(struct walk *walk, const u64 *frames, u32 count)
{
    begin(walk);
    for (u32 i = 0; i < count; i++) {
        if (!walk_admit(walk, frames[i] & ~FRAME_VETTED))
            return false;
        const struct site *site = walk_last_site(walk);
        bool is_vetted = frames[i] & FRAME_VETTED;
        /* The kernel passes over a Haskell stack. */
        if (site->verdict && site->verdict->rule.kind == RULE_HASKELL && !walk->only_frame_pointers)
            return walk_finish(walk, CUT_BUFFER_FULL);
        if (site->contradicts_table && !is_vetted && !walk->only_frame_pointers)
            return walk_finish(walk, CUT_BAD_INFO);
    }
    return true;
}

void walk_frames(struct walk *walk, const u64 *frames, u32 count, enum cut cut)
{
    do {
        /* A few roots cannot be told by their addresses alone. */
        if (adopt(walk, frames, count))
            walk_finish(walk, cut == CUT_NONE && !walk_last_site(walk)->is_entry_code &&
                                      !walk_last_site(walk)->may_be_root
                                  ? CUT_UNKNOWN_MAPPING
                                  : cut);
    } while (finds_wrong_row(walk));
}

void walk_frames_and_resume(struct walk *walk, const u64 *frames, u32 count,
                            const struct rule_state *state, const struct snapshot *snapshot)
{
    struct registers registers = {
        .value = {[REG_PC] = state->frame & FRAME_ADDRESS_MASK,
                  [REG_SP] = state->sp,
                  [REG_BP] = state->bp,
                  [REG_BX] = state->bx},
        .known = REG_BIT(REG_PC) | REG_BIT(REG_SP) | (state->bp ? REG_BIT(REG_BP) : 0) |
                 (state->bx ? REG_BIT(REG_BX) : 0),
    };
    do {
        if (adopt(walk, frames, count - 1))
            unwind_from(walk, state->frame, &registers, snapshot);
    } while (finds_wrong_row(walk));
}
