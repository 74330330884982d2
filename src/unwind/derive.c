/*
 * Machine code states its own frame layout twice. From an address onwards, the instructions that
 * lead to a return take the frame down; from the function's start, those that lead to the address
 * build it. Following either with a symbolic machine gives a row.
 *
 * Both can go wrong at a call that never returns, because what follows it belongs to something
 * else. Within an FDE, the bounds rule out most of that, and two derivations that agree rule out
 * the rest. Without bounds, the ABI helps: the stack is aligned at a call, so a path that ran on
 * into the next function returns with it out of line by one word.
 */
#include "unwind/derive.h"

#include "isa/idioms.h"
#include "unwind/paths.h"
#include "unwind/rows.h"

/* In instructions. */
enum {
    BUDGET = 8192,
    CALLEE_BUDGET = 256,
    /* A table that describes a frame is nearly always a compiler's, and worth only a short look. */
    AUDIT_BUDGET = 128,
};

enum {
    FRAME_SETUP_REACH = 16384 /* bytes */
};

/* The rule that restores `reg`, given the `value` that it has at the return. */
static struct register_rule rule_at_exit(u8 reg, struct value value, struct value cfa)
{
    if (value_equal(value, value_of_register(reg)))
        return (struct register_rule){.kind = REGISTER_SAME};
    if (value.root < REG_PC && !value.loads)
        return (struct register_rule){REGISTER_VALUE, (u8)value.root, value_addend(value)};
    if (value.root < REG_PC && !value_addend(value)) {
        value.loads--; /* now the address that it was loaded from */
        if (value_same_base(value, cfa))
            return saved_at(BASE_CFA, value_addend(value_add(value, -value_addend(cfa))));
        if (!value.loads)
            return saved_at((u8)value.root, value_addend(value));
    }
    return (struct register_rule){.kind = REGISTER_UNDEFINED};
}

static bool derive_at_exit(const struct path *path, struct derived *derived)
{
    const struct machine *machine = &path->machine;
    struct value sp = machine->registers[REG_SP], cfa = value_add(sp, WORD);
    if (cfa.root >= REG_PC || cfa.loads > 1)
        return false;

    *derived = (struct derived){row_at_entry, .is_certain = !path->has_doubtful_call};
    derived->row.cfa =
        cfa.loads ? (struct cfa_rule){CFA_INDIRECT, (u8)cfa.root, 0, cfa.offset[0], cfa.offset[1]}
                  : (struct cfa_rule){CFA_REGISTER, (u8)cfa.root, .offset = cfa.offset[0]};
    for (u8 reg = 0; reg < (u8)REG_PC; reg++)
        if (REGS_CALLEE_SAVED & REG_BIT(reg))
            derived->row.registers[reg] = rule_at_exit(reg, machine->registers[reg], cfa);

    /*
     * A context switch returns to an address from its context. Any other that is pushed is a jump.
     */
    const struct value *pushed = machine_written(machine, sp);
    if (pushed) {
        struct register_rule *rule = &derived->row.registers[REG_PC];
        *rule = rule_at_exit(REG_PC, *pushed, cfa);
        return rule->kind == REGISTER_SAVED && rule->base == REG_CONTEXT &&
               row_is_on_stack_pointer(&derived->row);
    }
    return !row_is_on_stack_pointer(&derived->row) || derived->row.cfa.offset >= WORD;
}

static bool calls_were_aligned(const struct path *path, const struct cfa_rule *cfa)
{
    if (cfa->kind != CFA_REGISTER || (cfa->reg != REG_SP && cfa->reg != REG_BP))
        return true;
    u32 aligned = 1U << (u32)cfa->offset % STACK_ALIGNMENT;
    return !(path->call_alignments[cfa->reg == REG_BP] & ~aligned);
}

static void begin_at(struct search *search, struct position at)
{
    enum {
        DIRECT_CALL_LENGTH = 5
    };
    search_begin(search, at.pc);
    if (!at.is_in_call)
        return;
    struct instruction call;
    bool is_direct = search->can_return && idiom_call_before(search->text, at.pc) == CALL_DIRECT &&
                     text_decode(search->text, at.pc - DIRECT_CALL_LENGTH, &call);
    search_pass_call(search, is_direct ? call.target : 0);
}

static bool follow_to_exit(struct search *search, struct position at, struct derived *derived)
{
    bool found = false;
    begin_at(search, at);
    while (!found && search_next(search))
        found = derive_at_exit(&search->path, derived) &&
                calls_were_aligned(&search->path, &derived->row.cfa);
    search_end(search);
    return found;
}

/* What it decodes comes out of the caller's budget, which also bounds the recursion. */
static bool callee_can_return(struct search *caller, u64 callee)
{
    u32 budget = MIN(caller->budget / 2, CALLEE_BUDGET);
    struct search search = {.text = caller->text,
                            .needs_return = true,
                            .budget = budget,
                            .can_return = callee_can_return};
    struct derived derived;
    bool returns = follow_to_exit(&search, (struct position){callee, false}, &derived);
    caller->budget -= budget - search.budget;
    return returns && derived.is_certain;
}

/* Where the value that `reg` had at the function's start is now. */
static struct register_rule rule_since_entry(const struct machine *machine, u8 reg)
{
    struct value original = value_of_register(reg);
    if (value_equal(machine->registers[reg], original))
        return (struct register_rule){.kind = REGISTER_SAME};
    for (u32 i = 0; i < machine->slot_count; i++) {
        const struct machine_slot *slot = &machine->slots[i];
        if (value_equal(slot->content, original) &&
            value_same_base(slot->address, value_of_register(REG_SP)))
            return saved_at(BASE_CFA, value_addend(value_add(slot->address, -WORD)));
    }
    return (struct register_rule){.kind = REGISTER_UNDEFINED};
}

/* How far the CFA is above `reg`, or 0 if that is not known. */
static s32 distance_to_cfa(const struct machine *machine, u8 reg)
{
    struct value value = machine->registers[reg];
    s64 distance = WORD - (s64)value_addend(value);
    bool is_known = value_same_base(value, value_of_register(REG_SP));
    return is_known && distance >= WORD && distance <= G_MAXINT32 ? (s32)distance : 0;
}

/* Follows `function` from its start to `at`, for a row with its CFA on `base`. */
static bool follow_from_entry(struct text *text, struct span function, struct position at, u8 base,
                              u32 budget, struct derived *derived)
{
    struct search search = {
        .text = text, .bounds = function, .is_confined = true, .goal = at, .budget = budget};
    search_begin(&search, function.start);
    bool found = search_next(&search);
    search_end(&search);

    const struct machine *machine = &search.path.machine;
    s32 offset = distance_to_cfa(machine, base), above_sp = distance_to_cfa(machine, REG_SP);
    if (!found || !offset)
        return false;
    *derived = (struct derived){row_at_entry, !search.path.has_doubtful_call,
                                base == REG_BP ? above_sp : 0};
    derived->row.cfa = (struct cfa_rule){CFA_REGISTER, base, .offset = offset};
    for (u8 reg = 0; reg < (u8)REG_PC; reg++)
        if (REGS_CALLEE_SAVED & REG_BIT(reg))
            derived->row.registers[reg] = rule_since_entry(machine, reg);
    return true;
}

/* A frame pointer is believed only if this very code set it up; else it is some caller's. */
static bool derive_by_frame_pointer(struct text *text, struct span gap, struct position at,
                                    struct derived *derived)
{
    u64 reach = at.pc - MIN(at.pc - gap.start, FRAME_SETUP_REACH);
    u64 setup = idiom_last_frame_setup(text, (struct span){reach, at.pc});
    if (!setup ||
        !follow_from_entry(text, (struct span){setup, gap.end}, at, REG_BP, BUDGET, derived))
        return false;
    derived->is_certain = false;
    return derived->row.cfa.offset == row_with_frame_pointer.cfa.offset;
}

bool derive_without_table(struct text *text, struct span gap, struct position at,
                          struct derived *derived)
{
    struct search plain = {.text = text, .bounds = gap, .budget = BUDGET};
    /* gcc does not align the stack to call a function that it knows to have no need of it. */
    struct search proving = plain;
    proving.can_return = callee_can_return;
    return follow_to_exit(&plain, at, derived) || follow_to_exit(&proving, at, derived) ||
           derive_by_frame_pointer(text, gap, at, derived);
}

bool derive_in_generated_code(struct text *text, u64 pc, struct derived *derived)
{
    struct search search = {.text = text, .budget = CALLEE_BUDGET};
    return follow_to_exit(&search, (struct position){pc, false}, derived) &&
           row_is_on_stack_pointer(&derived->row) && derived->row.cfa.offset <= 2 * WORD;
}

static bool is_entry_row(const struct row *row)
{
    return row_is_on_stack_pointer(row) && row->cfa.offset == WORD;
}

static bool follow_function(struct text *text, const struct fde *fde, struct position at,
                            u32 budget, struct derived *derived)
{
    /*
     * The cold part of a function has an FDE of its own and starts with the frame in place, though
     * gcc may describe that only after a nop.
     */
    u64 start = fde->span.start;
    struct instruction instruction;
    if (text_decode(text, start, &instruction) && instruction.is_padding)
        start += instruction.length;
    struct row first;
    return rows_find(fde, start, &first) && is_entry_row(&first) &&
           follow_from_entry(text, fde->span, at, REG_SP, budget, derived);
}

bool derive_on_stack_pointer(struct text *text, const struct fde *fde, struct position at,
                             struct derived *derived)
{
    if (follow_function(text, fde, at, BUDGET, derived))
        return true;
    /*
     * Nothing jumps to a landing pad. Its frame is as at the calls that it serves: try the first.
     */
    struct instruction instruction = {};
    at.pc = fde->span.start;
    while (instruction.flow != FLOW_CALL && at.pc < fde->span.end &&
           text_decode(text, at.pc, &instruction))
        at.pc += instruction.length;
    bool found = follow_function(text, fde, (struct position){at.pc, true}, BUDGET, derived);
    derived->is_certain = false;
    return found;
}

static bool has_one_row(const struct fde *fde)
{
    struct rows rows;
    rows_begin(&rows, fde);
    return rows_next(&rows) && rows.span.end == fde->span.end;
}

static bool ever_mentions(const struct fde *fde, u8 reg)
{
    struct rows rows;
    for (rows_begin(&rows, fde); rows_next(&rows);)
        if (rows.row.registers[reg].kind != REGISTER_SAME)
            return true;
    return false;
}

/* Assembly often states how it moves the stack pointer, and leaves out what it pushes. */
static bool hides_saved_register(const struct fde *fde, const struct row *claims,
                                 const struct row *truth)
{
    for (u8 reg = 0; reg < (u8)REG_PC; reg++)
        if (truth->registers[reg].kind == REGISTER_SAVED &&
            claims->registers[reg].kind == REGISTER_SAME && !ever_mentions(fde, reg))
            return true;
    return false;
}

/* A table may also claim a frame pointer in code that returns without ever restoring one. */
static bool refutes_frame_pointer(struct text *text, const struct fde *fde, struct position at,
                                  struct derived *derived)
{
    struct derived built;
    if (follow_function(text, fde, at, AUDIT_BUDGET, &built) &&
        built.row.registers[REG_BP].kind != REGISTER_SAME)
        return false;
    struct search search = {
        .text = text, .bounds = fde->span, .is_confined = true, .budget = AUDIT_BUDGET};
    return follow_to_exit(&search, at, derived) && row_is_on_stack_pointer(&derived->row) &&
           derived->row.registers[REG_BP].kind == REGISTER_SAME &&
           (derived->is_certain || has_one_row(fde));
}

bool derive_refutation(struct text *text, const struct fde *fde, const struct row *claims,
                       struct position at, struct derived *derived)
{
    if (claims->cfa.kind == CFA_REGISTER && claims->cfa.reg == REG_BP)
        return refutes_frame_pointer(text, fde, at, derived);
    const struct register_rule *return_rule = &claims->registers[REG_PC];
    if (!row_is_on_stack_pointer(claims) || claims->is_signal_frame ||
        return_rule->kind != REGISTER_SAVED || return_rule->base != BASE_CFA)
        return false;
    /* The CFA that goes with the slot which the table takes the return address from. */
    s64 claimed = (s64)claims->cfa.offset + return_rule->offset + WORD;

    /* Assembly often says no more than that there is a function. */
    bool is_suspect = is_entry_row(claims) && has_one_row(fde);
    u32 budget = is_suspect ? BUDGET : AUDIT_BUDGET;
    struct search search = {
        .text = text, .bounds = fde->span, .is_confined = true, .budget = budget};
    bool agrees = false, found = false;
    begin_at(&search, at);
    while (!agrees && search_next(&search)) {
        struct derived exit;
        if (!derive_at_exit(&search.path, &exit))
            continue;
        agrees = row_is_on_stack_pointer(&exit.row) && exit.row.cfa.offset == claimed;
        if (!found || agrees)
            *derived = exit;
        found = true;
    }
    search_end(&search);
    if (agrees)
        return hides_saved_register(fde, claims, &derived->row);
    if (!found && !search.budget)
        return false;

    struct derived built;
    if (!follow_function(text, fde, at, found ? BUDGET : budget, &built)) {
        /* A table that never mentions the stack cannot be right about a frame pointer's frame. */
        return found && (row_is_on_stack_pointer(&derived->row) ? derived->is_certain : is_suspect);
    }
    if (built.row.cfa.offset == claimed)
        return false;
    built.is_certain |= found && row_is_on_stack_pointer(&derived->row) &&
                        derived->row.cfa.offset == built.row.cfa.offset;
    *derived = built;
    return built.is_certain || is_suspect;
}
