#include "probe/go_entry.h"

static bool grows_stack(struct catalog *catalog, const struct step *step)
{
    const struct instruction *call = &step->instruction;
    const char *name = call->flow == FLOW_CALL && call->destination == DESTINATION_DIRECT
                           ? catalog_at(catalog, call->target).name
                           : nullptr;
    return name && g_str_has_prefix(name, "runtime.morestack");
}

/* The block that a branch leads to saves the arguments, and then calls. */
static bool leads_to_growth(struct catalog *catalog, const struct body *body,
                            const struct step *branch)
{
    const struct step *step = body_step_at(body, branch->instruction.target);
    while (step && step->instruction.flow == FLOW_NEXT)
        step = body_step_at(body, step->address + step->instruction.length);
    return step && grows_stack(catalog, step);
}

/* A very large frame takes two checks. */
const struct step *go_entry_check(struct catalog *catalog, const struct body *body)
{
    const struct step *check = nullptr;
    for (guint i = 0; i < body->steps->len; i++) {
        const struct step *step = body_step(body, i);
        if (step->instruction.flow == FLOW_BRANCH && leads_to_growth(catalog, body, step))
            check = step;
        else if (step->instruction.flow != FLOW_NEXT)
            break;
    }
    return check;
}
