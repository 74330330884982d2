/*
 * GHC moves its stack pointer and writes frames whenever it suits, so the top of the stack may be
 * stale, half written, or the running function's own. It is sure to be a frame only where control
 * leaves the function. So the code is followed to there, and the frames that it writes on the
 * way are passed over. What lies above those is the caller's, and is in place already.
 */
#include "unwind/ghc_top.h"

#include "isa/probing.h"
#include "unwind/ghc_info.h"

enum {
    LOOK_BACK = 192,
    STEPS_MAX = 160,
    CASES_TRIED = 4,
};

struct store {
    s32 slot;
    u64 constant; /* 0 for any other value */
    bool is_done; /* before the code was caught */
};

struct course {
    struct text *text;
    s32 sp, c_sp; /* rbp and rsp, from where they were at the start */
    u64 constants[REG_COUNT];
    u32 store_count, branch_count;
    struct store stores[LOOK_BACK + STEPS_MAX];
    u64 branches[STEPS_MAX];
};

static void run(struct course *course, const struct instruction *each)
{
    bool is_move = each->effect == EFFECT_MOVE;
    if (each->effect == EFFECT_STORE && each->to == REG_BP)
        course->stores[course->store_count++] =
            (struct store){course->sp + each->offset,
                           each->from < REG_COUNT ? course->constants[each->from] : each->constant};
    course->sp += is_move && each->to == REG_BP && each->from == REG_BP ? each->offset : 0;
    course->c_sp += is_move && each->to == REG_SP && each->from == REG_SP ? each->offset : 0;
    course->c_sp += WORD * ((each->effect == EFFECT_POP) - (each->effect == EFFECT_PUSH));
    for (u8 reg = 0; reg < (u8)REG_COUNT; reg++)
        if (each->clobbers & REG_BIT(reg) || each->flow == FLOW_CALL ||
            ((is_move || each->effect == EFFECT_LOAD) && each->to == reg))
            course->constants[reg] = each->constant;
}

static bool runs_straight(struct text *text, u64 from, u64 to)
{
    for (struct instruction each; from < to && text_decode(text, from, &each); from += each.length)
        if (each.flow == FLOW_JUMP || each.flow == FLOW_RETURN || each.flow == FLOW_STOP)
            return false;
    return from == to;
}

/*
 * The first instruction that takes a return address, and from which the code runs straight on to
 * `pc`.
 */
static u64 find_start(struct text *text, u64 pc)
{
    for (u64 at = pc - MIN(pc, LOOK_BACK); at < pc; at++) {
        struct instruction each;
        if (instruction_may_take_address(text_bytes(text, at, INSTRUCTION_MAX)) &&
            text_decode(text, at, &each) && each.constant &&
            ghc_frame_at(text, each.constant).type && runs_straight(text, at, pc))
            return at;
    }
    return pc;
}

/*
 * A branch is taken only when it is met again, which leaves loops and keeps off the paths to the
 * collector.
 */
static bool takes_branch(struct course *course, u64 address)
{
    for (u32 i = 0; i < course->branch_count; i++)
        if (course->branches[i] == address)
            return true;
    course->branches[course->branch_count++] = address;
    return false;
}

/* Where a jump through a table at a fixed address can go, or 0. */
static u64 first_case(struct text *text, u64 address)
{
    struct jump jump = instruction_traits(text_bytes(text, address, INSTRUCTION_MAX), address).jump;
    u64 cases[CASES_TRIED] = {}, *found = cases;
    if (jump.is_through_memory && jump.base == REG_NONE && jump.index != REG_NONE)
        text->source.read(text->source.context, (u64)jump.offset, cases, sizeof cases);
    while (found < cases + CASES_TRIED - 1 && !*found)
        found++;
    return *found && *found - address + (1 << 16) < 1 << 17 ? *found : 0;
}

static const struct store *last_store_to(const struct course *course, s32 slot)
{
    for (u32 i = course->store_count; i-- > 0;)
        if (course->stores[i].slot == slot)
            return &course->stores[i];
    return nullptr;
}

static bool is_call(struct course *course, u64 target)
{
    const struct store *top = last_store_to(course, course->sp);
    return ghc_starts_procedure(course->text, target) ||
           (top && top->constant && ghc_frame_at(course->text, top->constant).type);
}

/* A thunk's update frame counts as its caller as soon as it is there. */
static s32 pass_own_frames(struct course *course)
{
    s32 slot = course->sp;
    for (const struct store *store; (store = last_store_to(course, slot));) {
        struct ghc_frame frame =
            store->constant ? ghc_frame_at(course->text, store->constant) : (struct ghc_frame){};
        if (store->is_done && (!frame.type || frame.type == GHC_UPDATE_FRAME))
            break;
        slot += frame.type ? frame.size : WORD;
    }
    return slot;
}

bool ghc_find_top(struct text *text, u64 pc, bool (*is_c)(const void *context, u64 address),
                  const void *context, struct ghc_top *top)
{
    struct course course;
    memset(&course, 0, offsetof(struct course, stores));
    course.text = text;
    struct instruction each;
    for (u64 at = find_start(text, pc); at < pc && text_decode(text, at, &each); at += each.length)
        run(&course, &each);
    for (u32 i = 0; i < course.store_count; i++)
        course.stores[i].is_done = true;

    s32 sp = course.sp, c_sp = course.c_sp, highest_c_sp = c_sp;
    for (int steps = 0;
         steps < STEPS_MAX && pc && text_decode(text, pc, &each) && each.flow != FLOW_STOP;
         steps++) {
        if (each.flow == FLOW_RETURN)
            return false;
        /* The runtime is taking up a stack afresh, as after a foreign call or an exception. */
        if (each.effect == EFFECT_LOAD && each.to == REG_BP && each.from != REG_SP)
            break;
        run(&course, &each);
        highest_c_sp = MAX(highest_c_sp, course.c_sp);
        if (each.flow != FLOW_JUMP && !(each.flow == FLOW_BRANCH && takes_branch(&course, pc)))
            pc += each.length;
        else if (each.destination == DESTINATION_DIRECT)
            pc = is_c(context, each.target) || is_call(&course, each.target) ? 0 : each.target;
        else
            pc = first_case(text, pc);
    }
    *top = (struct ghc_top){MAX(pass_own_frames(&course) - sp, 0), highest_c_sp - c_sp};
    return true;
}
