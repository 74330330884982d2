/*
 * Haskell code allocates by moving a pointer through a block of 4 KiB, and goes to stg_gc_noregs
 * for each new block. Arrays and other large objects come from two functions in C.
 */
#include "probe/ghc_sites.h"

#include "base/naming.h"
#include "isa/idioms.h"
#include "probe/placing.h"
#include "symbols/symtab.h"
#include "unwind/ghc.h"

enum {
    /* In words. allocatePinned() hands anything larger on to allocateMightFail(). */
    LARGE_OBJECT = 4096 * 8 / 10 / WORD
};

static struct routine find(struct traced_file *file, char *name)
{
    g_autoptr(GArray) found =
        catalog_find(plan_catalog(file), &(struct description){.function = name});
    return found->len ? g_array_index(found, struct routine, 0) : (struct routine){};
}

static void place_at_entry(struct plan *plan, struct traced_file *file, struct routine routine,
                           enum role role, s32 parameter)
{
    g_autoptr(GPtrArray) sites = place_helper(plan, file, &routine, role);
    for (guint i = 0; i < sites->len; i++)
        ((struct probe_site *)sites->pdata[i])->rule.parameter = parameter;
}

/*
 * It starts by comparing r12 with the limit. The branch after that is the cheap place for a probe.
 */
static bool place_heap_check(struct plan *plan, struct traced_file *file, struct routine routine)
{
    struct text text;
    text_init(&text, object_text(file->binary->sources.file.object));
    s32 limit = routine.span.end ? idiom_ghc_heap_check(&text, &routine.span.start) : 0;
    if (limit)
        place_at_entry(plan, file, routine, ROLE_ALLOCATION, limit);
    return limit;
}

void ghc_sites_place(struct plan *plan, struct traced_file *file)
{
    const struct runtime *runtime = file->binary->sources.runtime;
    if (!runtime || runtime->kind != &ghc_runtime || !ghc_runtime_entry(runtime).end)
        return;
    struct routine blocking = find(file, "stg_block_blackhole"),
                   any = find(file, "allocateMightFail"), pinned = find(file, "allocatePinned");
    if (plan->options.sampled == GHC_BLOCKING && blocking.span.end) {
        place_at_entry(plan, file, blocking, ROLE_OCCURRENCE, 0);
    } else if (plan->options.sampled == GHC_ALLOCATION && any.span.end && pinned.span.end &&
               place_heap_check(plan, file, find(file, "stg_gc_noregs"))) {
        place_at_entry(plan, file, any, ROLE_LARGE_ALLOCATION, 0);
        place_at_entry(plan, file, pinned, ROLE_LARGE_ALLOCATION, LARGE_OBJECT);
    } else {
        g_ptr_array_add(plan->notes,
                        g_strdup_printf("%s has no such samples: it lacks the symbols of GHC's "
                                        "runtime, or has one that wick does not know",
                                        file->binary->sources.file.path));
    }
}

enum ghc_retry ghc_sites_retry_at(struct traced_file *file, u64 address)
{
    u64 next = 0;
    if (!file->runtime_frames) {
        file->runtime_frames = symtab_new();
        symtab_add_objects(file->runtime_frames, catalog_elf(plan_catalog(file)), "_info");
        symtab_seal(file->runtime_frames);
    }
    const struct symbol *frame = symtab_find(file->runtime_frames, address, &next);
    if (!frame || frame->start != address)
        return RETRY_NONE;
    if (g_str_equal(frame->name, "stg_gc_fun_info") || g_str_equal(frame->name, "stg_enter_info"))
        return RETRY_CLOSURE;
    return glob_matches("stg_ret_?_info", frame->name) ? RETRY_RETURN : RETRY_NONE;
}
