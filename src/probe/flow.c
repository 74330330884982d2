/*
 * A probe in the middle of an instruction corrupts it, and one in data corrupts that. So a byte is
 * taken for the start of an instruction only if control can get there: from the entry by falling
 * through and by jumps, from the unwinder by a landing pad, or from an indirect jump by a table.
 *
 * Nothing says how long a table is, or that a call returns. Those two steps are checked: decoding
 * from known code must arrive at a table's target, and what follows a call must be code to its end.
 */
#include "probe/flow.h"

#include "base/search.h"

enum {
    PARTS_MAX = 64,
    TABLE_MAX = 1 << 16, /* entries */
};

struct explorer {
    struct catalog *catalog;
    const struct object *object;
    struct text text;
    struct body *body;
    GHashTable *steps;   /* from an address to 1 + its index, before they are sorted */
    GHashTable *targets; /* addresses */
    GHashTable *exits;   /* where its direct tail calls go */
    GHashTable *references;
    GHashTable *data; /* the references that are read, or have turned out to be tables */
    GArray *pending;
    bool has_indirect_jump, jumps_within_frame;
};

static bool has(GHashTable *set, u64 address)
{
    return g_hash_table_contains(set, GSIZE_TO_POINTER(address));
}

const struct routine *body_part_at(const struct body *body, u64 address)
{
    for (guint i = 0; i < body->parts->len; i++)
        if (span_has(g_array_index(body->parts, struct routine, i).span, address))
            return &g_array_index(body->parts, struct routine, i);
    return nullptr;
}

static void add_target(struct explorer *explorer, u64 address)
{
    if (g_hash_table_add(explorer->targets, GSIZE_TO_POINTER(address)))
        g_array_append_val(explorer->pending, address);
}

static bool reach(struct explorer *explorer, u64 address, u64 from);

static void add_part(struct explorer *explorer, struct routine part)
{
    g_array_append_val(explorer->body->parts, part);
    g_autoptr(GArray) pads = g_array_new(false, false, sizeof(u64));
    catalog_list_landings(explorer->catalog, part.span.start, pads);
    for (guint i = 0; i < pads->len; i++)
        reach(explorer, g_array_index(pads, u64, i), 0);
}

/* Without symbols, a cold part shows by being entered with a frame, or past its start. */
static bool reach(struct explorer *explorer, u64 address, u64 from)
{
    if (!body_part_at(explorer->body, address)) {
        struct routine part = catalog_at(explorer->catalog, address);
        bool is_own =
            part.is_cold ||
            (part.span.end && !part.has_symbol &&
             (address != part.span.start || !catalog_is_frameless(explorer->catalog, from)));
        if (!is_own || explorer->body->parts->len == PARTS_MAX)
            return false;
        add_part(explorer, part);
    }
    add_target(explorer, address);
    return true;
}

static bool ends_run(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_RETURN ||
           instruction->flow == FLOW_STOP;
}

/* Two zero bytes are an instruction too, but one that no compiler makes. */
static bool decode(struct explorer *explorer, u64 address, u64 end, struct instruction *instruction)
{
    struct bytes code = text_bytes(&explorer->text, address, MIN(end - address, INSTRUCTION_MAX));
    return !(code.size >= 2 && !code.data[0] && !code.data[1]) &&
           instruction_decode(code, address, instruction);
}

/* Whether there is code from `address` to a jump, a call or known code, and not only padding. */
static bool is_code(struct explorer *explorer, u64 address, u64 end)
{
    struct instruction instruction;
    for (bool has_work = false; address < end; address += instruction.length) {
        if (has(explorer->targets, address) || has(explorer->steps, address))
            return true;
        if (has(explorer->references, address) || !decode(explorer, address, end, &instruction))
            return false;
        has_work |= !instruction.is_padding;
        if (instruction.flow != FLOW_NEXT)
            return has_work;
    }
    return false;
}

static void follow_jump(struct explorer *explorer, struct step *step)
{
    const struct instruction *jump = &step->instruction;
    if (jump->destination == DESTINATION_DIRECT && reach(explorer, jump->target, step->address))
        return;
    bool is_frameless = catalog_is_frameless(explorer->catalog, step->address);
    if (jump->destination == DESTINATION_COMPUTED) {
        explorer->has_indirect_jump = true;
        explorer->jumps_within_frame |= !is_frameless;
        step->leaving = is_frameless ? LEAVES_IF_ELSEWHERE : LEAVES_NOT;
    } else if (is_frameless && step->exit_condition != CONDITION_UNKNOWN) {
        step->leaving = LEAVES_BY_JUMP;
        g_hash_table_add(explorer->exits, GSIZE_TO_POINTER(jump->target));
    } else {
        explorer->body->doubt = "it jumps into another function in a way that is no tail call";
    }
}

/* Assembly may run on into the next function, which is a tail call too. */
static void fall_out(struct step *step)
{
    bool is_branch_within = step->instruction.flow == FLOW_BRANCH && !step->leaving;
    step->exit_condition = is_branch_within ? step->exit_condition ^ 1 : CONDITION_ALWAYS;
    step->leaving = step->exit_condition >= CONDITION_UNKNOWN ? LEAVES_NOT : LEAVES_BY_JUMP;
}

static void follow_run(struct explorer *explorer, u64 address)
{
    u64 end = body_part_at(explorer->body, address)->span.end;
    for (struct step step = {address}; !has(explorer->steps, step.address);
         step = (struct step){address}) {
        if (!decode(explorer, address, end, &step.instruction)) {
            explorer->body->doubt = "some of its code cannot be decoded";
            return;
        }
        step.traits = instruction_traits(
            text_bytes(&explorer->text, address, step.instruction.length), address);
        step.exit_condition = step.traits.jump.condition;
        enum flow flow = step.instruction.flow;
        if (step.traits.reference)
            g_hash_table_add(explorer->references, GSIZE_TO_POINTER(step.traits.reference));
        if (step.traits.reference && step.traits.takes_into == REG_NONE)
            g_hash_table_add(explorer->data, GSIZE_TO_POINTER(step.traits.reference));
        if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
            follow_jump(explorer, &step);
        else if (flow == FLOW_RETURN)
            step.leaving = LEAVES_BY_RETURN;

        address += step.instruction.length;
        /* A debugger's breakpoint, unlike padding, has code after it. */
        bool goes_on = flow == FLOW_CALL || step.traits.is_trap ? is_code(explorer, address, end)
                                                                : !ends_run(&step.instruction);
        if (goes_on && address == end && catalog_is_frameless(explorer->catalog, step.address))
            fall_out(&step);
        g_array_append_val(explorer->body->steps, step);
        g_hash_table_add(explorer->steps, GSIZE_TO_POINTER(step.address));
        if (!goes_on || address == end)
            return;
    }
}

/* Says whether there was anything to follow. */
static bool follow_pending(struct explorer *explorer)
{
    GArray *pending = explorer->pending;
    bool has_any = pending->len;
    while (pending->len) {
        u64 address = g_array_index(pending, u64, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        follow_run(explorer, address);
    }
    array_sort_by_address(explorer->body->steps);
    return has_any;
}

/* Whether decoding on from the known code before it arrives exactly there. */
static bool is_in_step(struct explorer *explorer, u64 address)
{
    const struct routine *part = body_part_at(explorer->body, address);
    struct span span = part ? part->span : catalog_at(explorer->catalog, address).span;
    size_t before = array_count_at_or_below(explorer->body->steps, struct step, address);
    u64 at = MAX(span.start, before ? body_step(explorer->body, (guint)before - 1)->address : 0);
    for (struct instruction instruction;
         span.end && at < address && decode(explorer, at, span.end, &instruction);)
        at += instruction.length;
    return at == address;
}

/*
 * Entries are addresses, or offsets from the table. One inside the function ends where code starts.
 */
static void read_table(struct explorer *explorer, u64 table, size_t width)
{
    bool is_inline = body_part_at(explorer->body, table);
    for (u64 at = table; at < table + TABLE_MAX * width; at += width) {
        s64 entry = 0;
        if ((at > table && has(explorer->references, at)) || has(explorer->targets, at) ||
            has(explorer->steps, at) || object_read(explorer->object, at, &entry, width) != width)
            return;
        u64 target = width == WORD ? (u64)entry : table + (u64)(s64)(s32)entry;
        const struct routine *part = body_part_at(explorer->body, target);
        /*
         * A case that cannot happen may lead to the function's very end, or out to a call of
         * abort().
         */
        if (!part && (body_part_at(explorer->body, target - 1) || has(explorer->exits, target)))
            continue;
        bool is_sound = is_inline ? part && (target < table || target >= at + width)
                                  : is_in_step(explorer, target);
        /* Only a name tells this function's cold part from that of the next table's. */
        struct routine other =
            is_sound && !part ? catalog_at(explorer->catalog, target) : (struct routine){};
        if (!is_sound ||
            (!part &&
             !(other.is_cold && other.has_symbol &&
               g_str_has_prefix(other.name,
                                g_array_index(explorer->body->parts, struct routine, 0).name))))
            return;
        reach(explorer, target, 0);
        g_hash_table_add(explorer->data, GSIZE_TO_POINTER(table));
    }
}

/* Whether the address that a step takes gets, by plain moves, to a jump through a register. */
static bool takes_label(const struct body *body, const struct step *step)
{
    u64 holders = 1ULL << step->traits.takes_into % 64;
    while (step->instruction.flow == FLOW_NEXT || step->instruction.flow == FLOW_BRANCH) {
        if (!(step = body_step_at(body, step->address + step->instruction.length)))
            return false;
        const struct probe_traits *traits = &step->traits;
        u64 copy = (holders >> traits->copies_from % 64 & 1) << traits->copies_to % 64;
        if (!traits->is_copy_conditional)
            holders &= ~(step->instruction.clobbers |
                         (step->instruction.effect ? 1ULL << step->instruction.to % 64 : 0));
        holders |= copy;
    }
    return step->instruction.flow == FLOW_JUMP &&
           step->instruction.destination == DESTINATION_COMPUTED &&
           !step->traits.jump.is_through_memory && holders >> step->traits.jump.base % 64 & 1;
}

static void find_indirect_targets(struct explorer *explorer)
{
    const struct body *body = explorer->body;
    for (guint i = 0; i < body->steps->len; i++) {
        const struct step *step = body_step(body, i);
        if (step->traits.takes_into != REG_NONE && body_part_at(body, step->traits.reference) &&
            takes_label(body, step))
            add_target(explorer, step->traits.reference);
    }
    g_autoptr(GList) tables = g_hash_table_get_keys(explorer->references);
    for (const GList *each = tables; each; each = each->next) {
        read_table(explorer, GPOINTER_TO_SIZE(each->data), sizeof(s32));
        read_table(explorer, GPOINTER_TO_SIZE(each->data), WORD);
    }
}

/*
 * The first byte of a stretch that nothing has reached, and that is neither padding nor known data.
 */
static bool find_gap(struct explorer *explorer, struct span *gap)
{
    const struct body *body = explorer->body;
    for (guint i = 0; i < body->steps->len; i++) {
        const struct step *step = body_step(body, i);
        u64 end = body_part_at(body, step->address)->span.end;
        *gap = (struct span){step->address + step->instruction.length,
                             i + 1 < body->steps->len ? MIN(step[1].address, end) : end};
        struct instruction instruction;
        while (gap->start < gap->end && !has(explorer->data, gap->start) &&
               decode(explorer, gap->start, gap->end, &instruction) && instruction.is_padding)
            gap->start += instruction.length;
        if (gap->start < gap->end && !has(explorer->data, gap->start) &&
            decode(explorer, gap->start, gap->end, &instruction))
            return true;
    }
    return false;
}

/* A computed goto has no table that can be found. It is believed where all of a gap is code. */
static bool is_all_code(struct explorer *explorer, struct span gap)
{
    for (struct instruction instruction; gap.start < gap.end; gap.start += instruction.length)
        if (!decode(explorer, gap.start, gap.end, &instruction) ||
            (instruction.destination == DESTINATION_DIRECT &&
             body_part_at(explorer->body, instruction.target) &&
             !is_in_step(explorer, instruction.target)))
            return false;
    return true;
}

static void explore(struct explorer *explorer)
{
    while (follow_pending(explorer) && explorer->has_indirect_jump)
        find_indirect_targets(explorer);
    for (struct span gap; explorer->has_indirect_jump && find_gap(explorer, &gap);) {
        if (!explorer->jumps_within_frame || !is_all_code(explorer, gap) ||
            has(explorer->targets, gap.start)) {
            explorer->body->doubt =
                "an indirect jump may lead to bytes that cannot be proved to be code";
            return;
        }
        add_target(explorer, gap.start);
        follow_pending(explorer);
    }
}

static void mark_steps(const struct explorer *explorer)
{
    GArray *steps = explorer->body->steps;
    for (guint i = 0; i < steps->len; i++) {
        struct step *step = &g_array_index(steps, struct step, i);
        step->is_target = has(explorer->targets, step->address);
        for (struct step *next = step + 1; next < step + (steps->len - i) &&
                                           next->address < step->address + step->instruction.length;
             next++)
            step->traits.hazard = next->traits.hazard =
                "a jump leads into the middle of this instruction";
    }
}

struct body *body_new(struct catalog *catalog, const struct routine *function)
{
    struct body *body = g_new(struct body, 1);
    *body = (struct body){g_array_new(false, false, sizeof(struct routine)),
                          g_array_new(false, false, sizeof(struct step))};
    g_autoptr(GHashTable)
        steps = g_hash_table_new(nullptr, nullptr),
        targets = g_hash_table_new(nullptr, nullptr), exits = g_hash_table_new(nullptr, nullptr),
        references = g_hash_table_new(nullptr, nullptr), data = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(u64));
    struct explorer explorer = {catalog,      catalog_binary(catalog)->sources.file.object,
                                .body = body, steps,
                                targets,      exits,
                                references,   data,
                                pending};
    text_init(&explorer.text, object_text(explorer.object));
    add_part(&explorer, *function);
    g_array_append_val(pending, function->span.start);
    explore(&explorer);
    mark_steps(&explorer);
    return body;
}

void body_free(struct body *body)
{
    g_array_unref(body->parts);
    g_array_unref(body->steps);
    g_free(body);
}

const struct step *body_step_at(const struct body *body, u64 address)
{
    size_t count = array_count_at_or_below(body->steps, struct step, address);
    return count && body_step(body, (guint)count - 1)->address == address
               ? body_step(body, (guint)count - 1)
               : nullptr;
}
