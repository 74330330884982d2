/*
 * Go's table gives the size of every frame, so most of its code has ordinary rules. The exceptions
 * are the few routines that move the stack pointer to another stack. They are known by name, and
 * the offsets that differ between versions are read from their instructions.
 */
#include "unwind/go.h"

#include "isa/idioms.h"
#include "unwind/compact.h"
#include "unwind/stepping.h"

enum {
    ROUTINE_MAX = 1 << 16,
    BRANCHES_MAX = 16,
};

struct go {
    struct runtime base;
    struct go_table *table;
    s16 goroutine_offset; /* in a machine; 0 if it was not found */
};

static bool is_named(const struct go_function *function, const char *name)
{
    return g_str_equal(function->name, name);
}

/* systemstack() comes back by loading the machine from a g, and then the goroutine from that. */
static s16 find_goroutine_offset(const struct go_table *table, const struct object *object)
{
    struct go_function function = {};
    for (u32 i = 0; go_table_function(table, i, &function) &&
                    !(function.writes_sp && is_named(&function, "runtime.systemstack"));)
        i++;
    struct text text;
    text_init(&text, object_text(object));
    struct instruction last = {}, load;
    for (u64 at = function.span.start; at < function.span.end && text_decode(&text, at, &load);
         at += load.length, last = load)
        if (last.effect == EFFECT_LOAD && last.offset == G_MACHINE && load.effect == EFFECT_LOAD &&
            load.from == last.to && load.offset > 0)
            return (s16)load.offset;
    return 0;
}

static struct runtime *go_open(const struct object *object, Elf *elf, const struct cfi *)
{
    struct go_table *table = go_table_new(object, elf);
    return table
               ? g_memdup2(&(struct go){{&go_runtime}, table, find_goroutine_offset(table, object)},
                           sizeof(struct go))
               : nullptr;
}

static void go_free(struct runtime *runtime)
{
    go_table_free(((struct go *)runtime)->table);
    g_free(runtime);
}

const struct go_table *go_runtime_table(const struct runtime *runtime)
{
    return runtime && runtime->kind == &go_runtime ? ((const struct go *)runtime)->table : nullptr;
}

static bool go_overrules(const struct runtime *runtime, const struct fde *fde)
{
    return go_table_find(go_runtime_table(runtime), fde->span.start, &(struct go_function){});
}

/* Go saves no register for its caller but the frame pointer. */
static struct row row_of_frame(s32 size)
{
    struct row row = row_with_frame_pointer;
    row.cfa = (struct cfa_rule){CFA_REGISTER, REG_SP, size + WORD};
    return size ? row : row_at_entry;
}

static bool is_root(const struct go_function *function)
{
    return (function->is_top_frame && !is_named(function, "runtime.sigtramp")) ||
           is_named(function, "runtime.mcall");
}

/* The runtime makes a thread call these from wherever it was interrupted. */
static bool is_injected(const struct go_function *function)
{
    return is_named(function, "runtime.asyncPreempt") || is_named(function, "runtime.sigpanic");
}

static bool is_ordinary(const struct go_function *function)
{
    return !function->writes_sp && !is_root(function) && !is_injected(function) &&
           !is_named(function, "runtime.schedule");
}

static void go_list_rules(const struct runtime *runtime, struct span span, rule_taker *take,
                          void *context)
{
    const struct go_table *table = go_runtime_table(runtime);
    struct row row = row_of_frame(WORD);
    struct rule framed = rule_from_row(&row), frameless = rule_from_row(&row_at_entry), none = {};
    struct go_function function;
    for (u32 i = go_table_index(table, span.start);
         go_table_function(table, i, &function) && function.span.start < span.end; i++) {
        struct go_values sizes = go_values_begin(table, &function, GO_FRAME_SIZE);
        for (bool has_rules = is_ordinary(&function); has_rules && go_values_next(&sizes);) {
            framed.cfa_offset = sizes.value + WORD;
            take(context, sizes.span.start,
                 sizes.value > 0 ? framed
                 : sizes.value   ? none
                                 : frameless);
        }
        take(context, sizes.span.end, none);
    }
}

/* What the code of a routine that writes to the stack pointer has done by some address. */
struct excursion {
    bool is_away;    /* the stack pointer is not where the table has it */
    bool has_called; /* the system or a function, since it went away */
    bool has_made_system_call;
    u8 last_popped;
    s32 slot; /* where it keeps rdx on the stack, as asmcgocall() does the old stack pointer */
};

static struct excursion follow(const struct go *go, struct text *text,
                               const struct go_function *function, u64 address)
{
    struct excursion now = {.last_popped = REG_NONE}, then = now;
    u64 targets[BRANCHES_MAX], count = 0; /* of the branches that are taken while away */
    struct instruction each;
    for (u64 at = function->span.start;
         at < MIN(function->span.end, function->span.start + ROUTINE_MAX) &&
         text_decode(text, at, &each);
         at += each.length) {
        for (u64 i = 0; i < count; i++)
            now.is_away |= targets[i] == at;
        now.has_called = now.is_away && (now.has_called || each.flow == FLOW_CALL);
        then = at <= address ? now : then;
        bool sets_sp =
            each.to == REG_SP && (each.effect == EFFECT_MOVE || each.effect == EFFECT_LOAD);
        if (each.clobbers & REG_BIT(REG_SP))
            now.is_away = true;
        else if (sets_sp && each.effect == EFFECT_MOVE && each.from == REG_SP)
            now.is_away |= go_value_at(go->table, function, GO_FRAME_SIZE, at) ==
                           go_value_at(go->table, function, GO_FRAME_SIZE, at + each.length);
        else if (sets_sp)
            now.is_away = !now.is_away;
        else if (each.flow == FLOW_BRANCH && now.is_away && count < BRANCHES_MAX)
            targets[count++] = each.target;
        else if (each.flow == FLOW_JUMP || each.flow == FLOW_RETURN)
            now.is_away = false;
        now.has_made_system_call |= idiom_is_system_call(text, at);
        now.last_popped = each.effect == EFFECT_POP ? each.to : now.last_popped;
        now.slot = each.effect == EFFECT_STORE && each.to == REG_SP && each.from == REG_DX
                       ? each.offset
                       : now.slot;
    }
    then.slot = now.slot;
    return then;
}

static void give_own_rule(struct verdict *verdict, enum rule_kind kind, s32 size, s32 addend)
{
    verdict->rule =
        (struct rule){.kind = kind, .cfa_offset = size + WORD, .cfa_addend = (s16)addend};
    verdict->may_be_root = kind == RULE_GO_NEW_STACK;
}

static void study_excursion(const struct go *go, const struct go_function *function,
                            struct excursion excursion, s32 size, struct verdict *verdict,
                            struct row *row)
{
    bool is_call_to_c = is_named(function, "runtime.asmcgocall");
    if (is_named(function, "runtime.systemstack") && go->goroutine_offset)
        give_own_rule(verdict, RULE_GO_SYSTEM_STACK, size, go->goroutine_offset);
    else if (is_named(function, "runtime.morestack") && go->goroutine_offset)
        give_own_rule(verdict, RULE_GO_NEW_STACK, size, go->goroutine_offset);
    else if (is_named(function, "runtime.cgocallback"))
        give_own_rule(verdict, RULE_GO_CALLBACK, size, 0);
    else if (is_call_to_c && excursion.has_called)
        give_own_rule(verdict, RULE_GO_CALL_TO_C, size, excursion.slot);
    else if (is_call_to_c)
        row->cfa.reg = REG_DX;
    else if (is_named(function, "runtime.sigfwd") && !size) /* newer ones keep it there */
        row->cfa.reg = REG_BX;
    else if (is_named(function, "runtime.clone") || is_named(function, "gogo"))
        *row = row_of_root;
    else if (size > 0)
        give_own_rule(verdict, RULE_GO_FRAME_POINTER, WORD, 0);
    else
        verdict->is_unknown = true;
}

static bool go_study(const struct runtime *runtime, struct text *text, struct position at,
                     struct verdict *verdict, struct row *row)
{
    const struct go *go = (const struct go *)runtime;
    u64 address = at.pc - at.is_in_call;
    struct go_function function;
    if (!go_table_find(go->table, address, &function))
        return false;
    s32 size = go_value_at(go->table, &function, GO_FRAME_SIZE, address);
    struct excursion excursion = function.writes_sp || size < 0
                                     ? follow(go, text, &function, address)
                                     : (struct excursion){};
    *verdict = (struct verdict){};
    *row = row_of_frame(MAX(size, 0));
    row->is_signal_frame = is_injected(&function);
    if (is_root(&function) && (excursion.is_away || !is_named(&function, "runtime.mcall"))) {
        *row = row_of_root;
    } else if (excursion.is_away) {
        study_excursion(go, &function, excursion, size, verdict, row);
    } else if (is_named(&function, "runtime.schedule")) {
        give_own_rule(verdict, RULE_GO_SCHEDULER, size, 0);
    } else if (size == -WORD && excursion.last_popped != REG_NONE) { /* around vfork() */
        row->cfa.offset = 0;
        row->registers[REG_PC] = (struct register_rule){REGISTER_VALUE, excursion.last_popped};
    } else if (at.is_in_call && is_named(&function, "crosscall2")) { /* which C calls */
        static const u8 saved[] = {REG_BP, REG_15, REG_14, REG_13, REG_12, REG_BX};
        for (s32 i = 0; i < (s32)sizeof saved; i++)
            row->registers[saved[i]] = saved_at(BASE_CFA, -(i + 2) * WORD);
    } else {
        verdict->is_unknown = size < 0;
        verdict->is_in_clone =
            (excursion.has_made_system_call || idiom_is_system_call(text, address)) &&
            is_named(&function, "runtime.clone");
    }
    return true;
}

static bool read_copy(void *stack, u64 address, u64 *value)
{
    return stack_copy_read(stack, address, WORD, value);
}

static bool go_take_step(struct walk *walk, struct frame_state *frame)
{
    const struct registers *registers = &frame->registers;
    struct rule_state state = {0, registers->value[REG_SP],
                               registers->known & REG_BIT(REG_BP) ? registers->value[REG_BP] : 0};
    enum go_outcome outcome = go_step(&walk_last_site(walk)->verdict->rule, &state,
                                      &walk->go_thread, read_copy, (void *)frame->stack);
    frame->registers = (struct registers){{[REG_PC] = state.frame, [REG_SP] = state.sp},
                                          REG_BIT(REG_PC) | REG_BIT(REG_SP)};
    return outcome == GO_STEPPED ||
           walk_finish(walk, outcome == GO_ROOT ? CUT_NONE : CUT_OTHER_STACK);
}

const struct runtime_kind go_runtime = {go_open,       go_free,  go_overrules,
                                        go_list_rules, go_study, go_take_step};
