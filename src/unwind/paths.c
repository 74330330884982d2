#include "unwind/paths.h"

#include "isa/idioms.h"

struct branch {
    u64 address;
    struct value sp;
};

enum progress {
    PATH_GOES_ON,
    PATH_ARRIVED,
    PATH_ENDED,
};

void search_begin(struct search *search, u64 pc)
{
    search->pending = g_array_new(false, false, sizeof(struct path));
    search->branches = g_array_new(false, false, sizeof(struct branch));
    search->is_following = true;
    search->path = (struct path){};
    machine_init(&search->path.machine, pc);
}

void search_end(struct search *search)
{
    g_array_unref(search->pending);
    g_array_unref(search->branches);
}

void search_pass_call(struct search *search, u64 callee)
{
    struct path *path = &search->path;
    if (callee && search->can_return && search->can_return(search, callee))
        return;
    path->has_doubtful_call = true;
    struct value sp = path->machine.registers[REG_SP];
    if (!sp.loads && (sp.root == REG_SP || sp.root == REG_BP))
        path->call_alignments[sp.root == REG_BP] |= 1U << (u32)value_addend(sp) % STACK_ALIGNMENT;
}

/*
 * Each jump is followed once. One that comes round with another stack pointer is in a loop that
 * moves it, as a stack probe does, so its value after the loop is not known.
 */
static bool is_first_visit(struct search *search, u64 address)
{
    struct branch branch = {address, search->path.machine.registers[REG_SP]};
    for (guint i = 0; i < search->branches->len; i++) {
        const struct branch *seen = &g_array_index(search->branches, struct branch, i);
        if (seen->address != address)
            continue;
        for (guint k = 0; !value_equal(seen->sp, branch.sp) && k < search->pending->len; k++) {
            struct path *other = &g_array_index(search->pending, struct path, k);
            if (other->last_branch == address)
                machine_forget(&other->machine, REG_BIT(REG_SP));
        }
        return false;
    }
    g_array_append_val(search->branches, branch);
    return true;
}

static bool may_jump_to(const struct search *search, u64 target)
{
    return !search->is_confined || span_has(search->bounds, target);
}

static enum progress branch(struct search *search, u64 address, u64 target)
{
    struct path *path = &search->path;
    if (!is_first_visit(search, address))
        return PATH_ENDED;
    if (!may_jump_to(search, target))
        return PATH_GOES_ON;

    /* Go round a loop before leaving it, and otherwise head for the goal. */
    u64 next = path->machine.pc;
    bool jumps_first = target <= address || target <= search->goal.pc;
    path->last_branch = address;
    path->machine.pc = jumps_first ? next : target;
    g_array_append_vals(search->pending, path, 1);
    path->machine.pc = jumps_first ? target : next;
    return PATH_GOES_ON;
}

static enum progress jump(struct search *search, u64 address, const struct instruction *instruction)
{
    struct machine *machine = &search->path.machine;
    if (instruction->destination == DESTINATION_DIRECT) {
        machine->pc = instruction->target;
        return may_jump_to(search, machine->pc) && is_first_visit(search, address) ? PATH_GOES_ON
                                                                                   : PATH_ENDED;
    }
    /* A jump through a fixed slot is a tail call. A computed one may be that, or a switch. */
    if (instruction->destination != DESTINATION_SLOT || search->goal.pc || search->needs_return)
        return PATH_ENDED;
    if (idiom_is_resolver_jump(search->text, address))
        machine->registers[REG_SP] = value_add(machine->registers[REG_SP], 2 * WORD);
    return PATH_ARRIVED;
}

static enum progress advance(struct search *search)
{
    struct machine *machine = &search->path.machine;
    u64 address = machine->pc;
    struct instruction instruction;
    if (address == search->goal.pc && address && !search->goal.is_in_call)
        return PATH_ARRIVED;
    if (address == search->bounds.end || !text_decode(search->text, address, &instruction))
        return PATH_ENDED;

    machine->pc += instruction.length;
    switch (instruction.flow) {
    case FLOW_NEXT:
        machine_execute(machine, &instruction);
        return PATH_GOES_ON;
    case FLOW_CALL:
        machine_forget(machine, REGS_ALL & ~REGS_CALLEE_SAVED & ~REG_BIT(REG_SP));
        if (machine->pc == search->goal.pc && search->goal.is_in_call)
            return PATH_ARRIVED;
        search_pass_call(search,
                         instruction.destination == DESTINATION_DIRECT ? instruction.target : 0);
        return PATH_GOES_ON;
    case FLOW_BRANCH:
        return branch(search, address, instruction.target);
    case FLOW_JUMP:
        return jump(search, address, &instruction);
    case FLOW_RETURN:
        return search->goal.pc ? PATH_ENDED : PATH_ARRIVED;
    case FLOW_STOP:
        break;
    }
    return PATH_ENDED;
}

bool search_next(struct search *search)
{
    while (search->budget) {
        search->budget--;
        if (!search->is_following) {
            if (!search->pending->len)
                return false;
            guint last = search->pending->len - 1;
            search->path = g_array_index(search->pending, struct path, last);
            g_array_set_size(search->pending, last);
        }
        enum progress progress = advance(search);
        search->is_following = progress == PATH_GOES_ON;
        if (progress == PATH_ARRIVED)
            return true;
    }
    return false;
}
