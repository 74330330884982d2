#include "probe/placing.h"

#include "probe/go_entry.h"
#include "probe/inroads.h"

struct placer {
    struct plan *plan;
    struct traced_file *file;
    struct traced_function *function; /* nullptr for a helper */
    const struct body *body;
};

static char *name_of(const struct placer *placer, u64 address)
{
    const struct routine *part = body_part_at(placer->body, address);
    return g_strdup_printf("%s:%llx", part->name, address - part->span.start);
}

static struct probe_site *site_at(const struct placer *placer, const struct step *step)
{
    struct probe_site *site =
        g_hash_table_lookup(placer->file->site_at, GSIZE_TO_POINTER(step->address));
    if (site)
        return site;
    site = g_new(struct probe_site, 1);
    *site = (struct probe_site){placer->plan->sites->len, step->address,
                                .name = name_of(placer, step->address)};
    site->file = placer->file;
    site->rule.is_go = catalog_is_go(placer->file->catalog, step->address);
    site->rule.entry_condition = CONDITION_ALWAYS;
    site->rule.exit_condition = step->exit_condition;
    site->rule.jump = step->traits.jump;
    site->rule.is_indirect = step->leaving == LEAVES_IF_ELSEWHERE;
    site->rule.entry =
        (s32)(g_array_index(placer->body->parts, struct routine, 0).span.start - step->address);
    for (guint i = 0; i < MIN(placer->body->parts->len, G_N_ELEMENTS(site->rule.parts)); i++) {
        struct span span = g_array_index(placer->body->parts, struct routine, i).span;
        site->rule.parts[i].start = (s32)(span.start - step->address);
        site->rule.parts[i].end = (s32)(span.end - step->address);
    }
    g_hash_table_insert(placer->file->site_at, GSIZE_TO_POINTER(step->address), site);
    g_ptr_array_add(placer->file->sites, site);
    g_ptr_array_add(placer->plan->sites, site);
    return site;
}

static void note(const struct placer *placer, const char *probe, const char *verdict,
                 const char *reason)
{
    g_ptr_array_add(placer->plan->notes, g_strdup_printf("%s %s: %s", probe, verdict, reason));
}

static struct probe *add_probe(const struct placer *placer, char *name, u64 address, enum role role)
{
    struct probe *probe = g_new(struct probe, 1);
    *probe = (struct probe){name, placer->function, address, role,
                            g_array_new(false, false, sizeof(struct counter))};
    g_ptr_array_add(placer->plan->probes, probe);
    return probe;
}

/* Whether the next instruction runs just as often as this one. */
static bool leads_on(const struct placer *placer, const struct step *step)
{
    const struct body *body = placer->body;
    if (step < body_step(body, 0) || step >= body_step(body, body->steps->len - 1) || body->doubt ||
        step->instruction.flow != FLOW_NEXT || step->traits.may_fault || step->traits.hazard ||
        step[1].is_target || step[1].address != step->address + step->instruction.length)
        return false;
    struct traced_file *file = placer->file;
    if (!file->inroads)
        file->inroads = inroads_new(file->binary->sources.file.object);
    return !inroads_lead_to(file->inroads, body_part_at(body, step[1].address)->span,
                            step[1].address);
}

/*
 * Of the instructions that run as often as this one, the first that is emulated, or else the first.
 */
static const struct step *cheapest_peer(const struct placer *placer, const struct step *step)
{
    while (leads_on(placer, step - 1))
        step--;
    for (const struct step *peer = step;; peer++) {
        if (peer->traits.is_emulated && !peer->traits.hazard)
            return peer;
        if (!leads_on(placer, peer))
            return step;
    }
}

/* `probe` is nullptr where only the pairing of calls needs the site. nullptr if it is not safe. */
static struct probe_site *serve(const struct placer *placer, struct probe *probe,
                                const struct step *step, enum role role, bool is_plain)
{
    if (is_plain && placer->plan->options.only_counts) {
        step = cheapest_peer(placer, step);
        role = ROLE_PASS;
    }
    if (step->traits.hazard) {
        g_autofree char *name = name_of(placer, step->address);
        note(placer, name, "is not probed", step->traits.hazard);
        return nullptr;
    }
    struct probe_site *site = site_at(placer, step);
    site->rule.roles |= role;
    if (probe)
        g_array_append_vals(probe->counters, &(struct counter){site, role}, 1);
    if (placer->function && (role & (ROLE_ENTRY | ROLE_RETURN))) {
        site->function = placer->function;
        site->rule.strings = signature_strings(placer->function->signature);
    }
    return site;
}

static bool may_loop_to_entry(const struct step *step, const struct step *entry)
{
    const struct instruction *jump = &step->instruction;
    return entry->is_target &&
           (step->leaving == LEAVES_IF_ELSEWHERE ||
            ((jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) &&
             jump->destination == DESTINATION_DIRECT && jump->target == entry->address));
}

/*
 * A later instruction makes as good an entry if it runs as often, and if what is wanted of the hit
 * is still there: the stack pointer, at a known `depth`, and maybe all the other registers.
 */
static const struct step *cheapest_entry(const struct placer *placer, const struct step *entry,
                                         s32 *depth)
{
    const struct traced_function *function = placer->function;
    if (entry->is_target || function->offsets->len || (function->wanted & WHERE_EACH_OFFSET))
        return entry;
    s32 lowered = 0;
    for (const struct step *step = entry; !step->traits.hazard; step++) {
        const struct instruction *passed = &step->instruction;
        if (step->traits.is_emulated || step->leaving == LEAVES_BY_RETURN) {
            *depth = lowered;
            return step;
        }
        bool lowers =
            passed->effect == EFFECT_MOVE && passed->to == REG_SP && passed->from == REG_SP;
        bool keeps_sp = !(passed->clobbers & REG_BIT(REG_SP)) &&
                        (!passed->effect || passed->effect == EFFECT_STORE ||
                         (passed->effect <= EFFECT_LOAD && passed->to != REG_SP));
        if (!leads_on(placer, step) || !(lowers || keeps_sp) ||
            (placer->plan->options.needs_registers && !step->traits.is_marker))
            break;
        lowered -= lowers ? passed->offset : 0;
    }
    return entry;
}

static void place_entry(const struct placer *placer, const struct step *entry)
{
    const struct body *body = placer->body;
    struct traced_function *function = placer->function;
    const struct step *check =
        function->is_go ? go_entry_check(placer->file->catalog, body) : nullptr;
    if (check) {
        struct probe_site *site = serve(placer, function->entry, check, ROLE_ENTRY, false);
        if (site)
            site->rule.entry_condition = check->traits.jump.condition ^ 1;
        function->entry_site = site;
        return;
    }
    for (guint i = 0; i < body->steps->len; i++) {
        const struct step *step = body_step(body, i);
        if (may_loop_to_entry(step, entry) && (step->traits.jump.condition == CONDITION_UNKNOWN ||
                                               !serve(placer, nullptr, step, ROLE_LOOP, false))) {
            note(placer, function->name, "has no entry probe",
                 "a loop back to its start cannot be told from a call");
            return;
        }
    }
    s32 depth = 0;
    struct probe_site *site = serve(placer, function->entry, cheapest_entry(placer, entry, &depth),
                                    ROLE_ENTRY, !entry->is_target);
    if (site) {
        site->rule.has_loops |= entry->is_target;
        site->rule.depth = depth;
    }
    function->entry_site = site;
}

static void place_returns(const struct placer *placer)
{
    struct traced_function *function = placer->function;
    function->has_returns = true;
    for (guint i = 0; i < placer->body->steps->len; i++) {
        const struct step *step = body_step(placer->body, i);
        bool is_certain =
            step->leaving != LEAVES_IF_ELSEWHERE && step->exit_condition == CONDITION_ALWAYS;
        struct probe_site *site =
            step->leaving ? serve(placer, function->exit, step, ROLE_RETURN, is_certain) : nullptr;
        if (site && site->function == function) {
            site->is_tail_call = step->leaving != LEAVES_BY_RETURN;
            site->rule.function = function->entry_site ? function->entry_site->number : G_MAXUINT32;
        }
    }
    if (placer->body->doubt)
        note(placer, function->name, "may miss returns", placer->body->doubt);
}

static void place_offsets(const struct placer *placer)
{
    const struct traced_function *function = placer->function;
    for (guint part = 0; part < placer->body->parts->len; part++) {
        for (guint i = 0; i < placer->body->steps->len; i++) {
            const struct step *step = body_step(placer->body, i);
            bool is_wanted = (function->wanted & WHERE_EACH_OFFSET) && !step->traits.is_trap;
            for (guint j = 0; j < function->offsets->len; j++)
                is_wanted |= g_array_index(function->offsets, u64, j) == step->address;
            if (!is_wanted || body_part_at(placer->body, step->address) !=
                                  &g_array_index(placer->body->parts, struct routine, part))
                continue;
            struct probe *probe =
                add_probe(placer, name_of(placer, step->address), step->address, ROLE_PASS);
            serve(placer, probe, step, ROLE_PASS, true);
        }
    }
}

static bool check_offsets(const struct placer *placer, GError **error)
{
    const struct body *body = placer->body;
    for (guint i = 0; i < placer->function->offsets->len; i++) {
        u64 address = g_array_index(placer->function->offsets, u64, i);
        if (body_step_at(body, address))
            continue;
        if (!body_part_at(body, address))
            return fail(error, "offset %llx is past the end of %s",
                        address - placer->function->address, placer->function->name);
        g_autofree char *name = name_of(placer, address);
        for (u64 start = address; address - start < INSTRUCTION_MAX; start--)
            if (body_step_at(body, start) &&
                address - start < body_step_at(body, start)->instruction.length)
                return fail(error, "%s is not the start of an instruction: that one starts at %llx",
                            name, start - body_part_at(body, start)->span.start);
        return fail(
            error,
            "%s is not the start of an instruction: it is padding or data, which nothing runs",
            name);
    }
    return true;
}

bool place_probes(struct plan *plan, struct traced_function *function, GError **error)
{
    owned(body) body = body_new(function->file->catalog, &function->routine);
    struct placer placer = {plan, function->file, function, body};
    const struct step *entry = body_step_at(body, function->address);
    if (!entry) {
        note(&placer, function->name, "is not probed", "it does not start with an instruction");
        return true;
    }
    bool pairs = plan->options.pairs_calls && (function->wanted & (WHERE_ENTRY | WHERE_RETURN));
    if (function->wanted & WHERE_ENTRY)
        function->entry = add_probe(&placer, g_strconcat(function->name, ":entry", nullptr),
                                    function->address, ROLE_ENTRY);
    if (function->entry || pairs)
        place_entry(&placer, entry);
    if (function->entry_site && !plan->options.only_counts)
        site_at(&placer, body_step_at(body, function->entry_site->address))->rule.function =
            function->entry_site->number;
    place_offsets(&placer);
    if (function->wanted & WHERE_RETURN)
        function->exit = add_probe(&placer, g_strconcat(function->name, ":return", nullptr),
                                   function->address, ROLE_RETURN);
    if (function->exit || pairs)
        place_returns(&placer);
    return check_offsets(&placer, error);
}

GPtrArray *place_helper(struct plan *plan, struct traced_file *file, const struct routine *routine,
                        enum role role)
{
    owned(body) body = body_new(file->catalog, routine);
    struct placer placer = {plan, file, nullptr, body};
    GPtrArray *sites = g_ptr_array_new();
    for (guint i = 0; i < body->steps->len; i++) {
        const struct step *step = body_step(body, i);
        if (!step->traits.hazard && (role == ROLE_RESOLVER ? step->leaving == LEAVES_BY_RETURN
                                                           : step->address == routine->span.start))
            g_ptr_array_add(sites, serve(&placer, nullptr, step, role, false));
    }
    return sites;
}
