#include "unwind/generated.h"

#include "unwind/stepping.h"

/* The site of the word on top of an interrupted frame's stack, if that may be a return address. */
static const struct site *caller_on_top(const struct walk *walk, const struct frame_state *frame,
                                        u64 *top)
{
    if (!(walk->frames[walk->count - 1].frame & FRAME_EXACT) ||
        !stack_copy_read(frame->stack, frame->registers.value[REG_SP], WORD, top) ||
        *top > FRAME_ADDRESS_MASK)
        return nullptr;
    const struct site *site = walk->resolve(walk->context, *top);
    return site && !site->is_implausible ? site : nullptr;
}

/*
 * Generated code has no frame in a prologue or a stub, where the frame pointer would skip its
 * caller. A return address is then on top of the stack, or under the pushed frame pointer. But an
 * old one may be there too, so the code decides.
 */
const struct row *generated_row(const struct walk *walk, const struct frame_state *frame,
                                struct derived *derived)
{
    u64 top = 0, pc = frame->registers.value[REG_PC];
    if (!caller_on_top(walk, frame, &top) && top != frame->registers.value[REG_BP])
        return &row_with_frame_pointer;
    struct text text;
    text_init(&text, walk->memory);
    if (!text_bytes(&text, pc, 1).size)
        return nullptr;
    return derive_in_generated_code(&text, pc, derived) ? &derived->row : &row_with_frame_pointer;
}

/*
 * V8 ships much of its code ready-made, without tables, and leaves it by jumps that cannot be
 * followed.
 */
void generated_presume_built_in(struct walk *walk, const struct frame_state *frame)
{
    u64 top = 0;
    const struct site *caller = caller_on_top(walk, frame, &top);
    site_presume(walk_last_site(walk),
                 caller && caller->basis != BASIS_TABLE ? &row_at_entry : &row_with_frame_pointer);
    walk_doubt_last_step(walk);
}
