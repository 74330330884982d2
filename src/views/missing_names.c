#include "views/missing_names.h"

#include "views/text.h"

enum {
    FILES_SHOWN = 3,
    /* A file is worth a line if one sample in this many has a nameless frame in it. */
    NOTABLE = 100,
    FEWEST = 5, /* samples */
};

struct cost {
    u32 module;
    u64 samples;   /* with a nameless frame in it */
    u64 in_it;     /* of those, with that frame innermost */
    u32 last_seen; /* the stack that was counted last */
};

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    u64 first = a->samples + a->in_it, second = b->samples + b->in_it;
    return (first < second) - (first > second);
}

static GArray *find_costs(const struct profile *profile, const struct quality *quality)
{
    GArray *costs =
        g_array_set_size(g_array_new(false, true, sizeof(struct cost)), profile->modules.count);
    g_autofree bool *is_nameless = g_new0(bool, profile->locations.count);
    for (u32 id = 1; id < profile->locations.count; id++)
        is_nameless[id] = profile_is_nameless(profile, id);

    /* For each stack, the innermost on its way to the root whose location is nameless. */
    guint count = quality->samples_of_stack->len;
    g_autofree u32 *nearest = g_new0(u32, count);
    for (u32 id = 1; id < count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        nearest[id] = is_nameless[stack->location] ? id : nearest[stack->caller];
        u64 samples = g_array_index(quality->samples_of_stack, u64, id);
        for (u32 at = samples ? nearest[id] : 0; at;
             at = nearest[profile_stack(profile, at)->caller]) {
            u32 module = profile_location(profile, profile_stack(profile, at)->location)->module;
            struct cost *cost = &g_array_index(costs, struct cost, module);
            if (cost->last_seen != id)
                *cost = (struct cost){module, cost->samples + samples,
                                      cost->in_it + (at == id ? samples : 0), id};
        }
    }
    g_array_sort(costs, compare_costs);
    return costs;
}

static bool has_named_jit_code(const struct profile *profile)
{
    for (u32 id = 1; id < profile->locations.count; id++)
        if (profile_module_of(profile, id)->kind == MODULE_GENERATED &&
            !profile_is_nameless(profile, id))
            return true;
    return false;
}

static const char *jit_remedy(const struct profile *profile)
{
    if (has_named_jit_code(profile))
        return "a map leaves this code out, or lists several functions there (a jitdump dates "
               "them)";
    static const struct {
        const char *file, *remedy;
    } runtimes[] = {
        {"libjvm.so", "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                      "-XX:+DumpPerfMapAtExit"},
        {"node", "run node with --perf-basic-prof or --perf-prof"},
        {"libnode.so", "run node with --perf-basic-prof or --perf-prof"},
        {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1"},
        {"python", "run python with -X perf"},
        {"libpython", "run python with -X perf"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        for (u32 id = 1; id < profile->modules.count; id++)
            if (g_str_has_prefix(
                    file_name(profile_string(profile, profile_module(profile, id)->path)),
                    runtimes[i].file))
                return runtimes[i].remedy;
    for (u32 id = 1; id < profile->threads.count; id++)
        if (g_str_equal(profile_string(profile, profile_thread(profile, id)->process_name), "java"))
            return runtimes->remedy;
    return "have its compiler write /tmp/perf-PID.map or a jitdump";
}

static bool has_haskell(const struct profile *profile, const struct module *module)
{
    for (u32 id = 1; id < profile->locations.count; id++) {
        const char *name =
            profile_string(profile, profile_frame(profile, profile_frame_of(profile, id))->name);
        if (profile_module_of(profile, id) == module &&
            (g_str_has_prefix(name, "stg_") || g_str_has_prefix(name, "Main.")))
            return true;
    }
    return g_str_has_prefix(file_name(profile_string(profile, module->path)), "libHS");
}

static void put_remedy(FILE *out, const struct profile *profile, const struct module *module)
{
    const char *path = profile_string(profile, module->path);
    if (module->kind == MODULE_GENERATED)
        fputs(jit_remedy(profile), out);
    else if (module->kind == MODULE_KERNEL && profile->is_imported)
        fputs("they need perf's build-id cache, or the same kernel and the right to see them", out);
    else if (module->kind == MODULE_UNREADABLE && profile->is_imported)
        fputs("the file that ran is not here: unpack 'perf archive' into ~/.debug", out);
    else if (module->kind == MODULE_KERNEL)
        fputs("kptr_restrict hides them (run wick with sudo, and sysctl kernel.kptr_restrict=1)",
              out);
    else if (module->kind == MODULE_UNREADABLE)
        fputs("the file that ran was gone before wick could read it", out);
    else if (has_haskell(profile, module))
        fputs("keep its symbols, and build it with ghc -g, which names local code too", out);
    else if (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/"))
        fprintf(out,
                "set DEBUGINFOD_URLS, or install the package that 'find-dbgsym-packages %s' names",
                path);
    else
        fputs("keep its symbols, or give its debug file's folder with --debug-dir", out);
}

void missing_names_write(FILE *out, const char *prefix, const struct profile *profile,
                         const struct quality *quality)
{
    g_autoptr(GArray) costs = find_costs(profile, quality);
    for (guint i = 0, files = 0; i < costs->len; i++) {
        const struct cost *cost = &g_array_index(costs, struct cost, i);
        const struct module *module = profile_module(profile, cost->module);
        const char *path = profile_string(profile, module->path);
        bool is_file = module->kind == MODULE_FILE || module->kind == MODULE_UNREADABLE;
        /* The vDSO's symbols come with the kernel's, which few would install for it. */
        if (!cost->samples || module->kind == MODULE_KERNEL_LOADED ||
            (module->kind != MODULE_KERNEL &&
             cost->samples < MAX(quality->listed / NOTABLE, FEWEST)) ||
            (is_file && (*path == '[' || files++ >= FILES_SHOWN)))
            continue;
        fprintf(out, "%s%s lacks names in %s of samples: ", prefix, file_name(path),
                format_share(cost->samples, quality->listed).text);
        put_remedy(out, profile, module);
        putc('\n', out);
    }
    for (guint i = 0; i < profile->notes->len; i++)
        fprintf(out, "%s%s\n", prefix,
                profile_string(profile, g_array_index(profile->notes, u32, i)));
}
