#include "probe/inroads.h"

#include "isa/probing.h"

enum {
    CHUNK = 1 << 16,
    CODE_MAX = 1U << 31, /* no jump reaches further */
};

struct inroads {
    const struct object *object;
    struct span code;
    u8 *targets; /* of long jumps: a bit for each byte of the code */
};

static void add_target(void *context, u64 target)
{
    struct inroads *inroads = context;
    if (span_has(inroads->code, target))
        inroads->targets[(target - inroads->code.start) / 8] |=
            1 << (target - inroads->code.start) % 8;
}

struct inroads *inroads_new(const struct object *object)
{
    struct span code = object_code_span(object);
    code.end = code.start + MIN(code.end - code.start, CODE_MAX);
    struct inroads *inroads = g_new(struct inroads, 1);
    *inroads = (struct inroads){object, code, g_malloc0((code.end - code.start) / 8 + 1)};
    g_autofree u8 *chunk = g_malloc(CHUNK + INSTRUCTION_MAX);
    for (u64 at = code.start; at < code.end; at += CHUNK)
        long_jumps_guess(
            (struct bytes){chunk, object_read(object, at, chunk, CHUNK + INSTRUCTION_MAX)}, at,
            add_target, inroads);
    return inroads;
}

void inroads_free(struct inroads *inroads)
{
    g_free(inroads->targets);
    g_free(inroads);
}

static bool has_short_jump(const struct inroads *inroads, struct span from, u64 target)
{
    u8 code[2 * SHORT_JUMP_REACH];
    from = (struct span){MAX(from.start, inroads->code.start), from.end};
    return from.start < from.end &&
           short_jump_may_lead_to(
               (struct bytes){code, object_read(inroads->object, from.start, code,
                                                MIN(from.end - from.start, sizeof code))},
               from.start, target);
}

bool inroads_lead_to(const struct inroads *inroads, struct span routine, u64 address)
{
    u64 index = address - inroads->code.start;
    return !span_has(inroads->code, address) || inroads->targets[index / 8] >> index % 8 & 1 ||
           has_short_jump(inroads,
                          (struct span){address - MIN(address, SHORT_JUMP_REACH), routine.start},
                          address) ||
           has_short_jump(inroads, (struct span){routine.end, address + SHORT_JUMP_REACH}, address);
}
