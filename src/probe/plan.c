#include "probe/plan.h"

#include <fcntl.h>

#include "probe/ghc_sites.h"
#include "probe/inroads.h"
#include "probe/placing.h"
#include "symbols/symtab.h"

enum {
    SUGGESTIONS = 4
};

static void function_clear(struct traced_function *function)
{
    g_clear_pointer(&function->signature, signature_free);
    g_array_unref(function->offsets);
}

static void function_free(void *function)
{
    function_clear(function);
    g_free(function);
}

static void ifunc_free(void *pointer)
{
    struct ifunc *ifunc = pointer;
    function_clear(&ifunc->request);
    g_clear_pointer(&ifunc->sites, g_ptr_array_unref);
    g_free(ifunc);
}

static void file_free(void *pointer)
{
    struct traced_file *file = pointer;
    g_ptr_array_unref(file->sites);
    g_ptr_array_unref(file->ifuncs);
    g_hash_table_unref(file->site_at);
    g_hash_table_unref(file->function_at);
    g_clear_pointer(&file->signatures, signatures_free);
    g_clear_pointer(&file->inroads, inroads_free);
    g_clear_pointer(&file->runtime_frames, symtab_free);
    g_clear_pointer(&file->catalog, catalog_free);
    binary_free(file->binary);
    close(file->fd);
    g_free(file);
}

static void probe_free(void *pointer)
{
    struct probe *probe = pointer;
    g_free(probe->name);
    g_array_unref(probe->counters);
    g_free(probe);
}

static void site_free(void *site)
{
    g_free(((struct probe_site *)site)->name);
    g_free(site);
}

struct plan *plan_new(const struct plan_options *options)
{
    struct plan plan = {
        g_ptr_array_new_with_free_func(file_free),  g_ptr_array_new_with_free_func(function_free),
        g_ptr_array_new_with_free_func(probe_free), g_ptr_array_new_with_free_func(site_free),
        g_ptr_array_new_with_free_func(g_free),     *options,
        g_hash_table_new(nullptr, nullptr)};
    return g_memdup2(&plan, sizeof plan);
}

void plan_free(struct plan *plan)
{
    GPtrArray *arrays[] = {plan->functions, plan->probes, plan->sites, plan->notes, plan->files};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_hash_table_unref(plan->matched);
    g_free(plan);
}

static const struct description *description_at(const struct plan *plan, guint index)
{
    return &g_array_index(plan->options.descriptions, struct description, index);
}

struct catalog *plan_catalog(struct traced_file *file)
{
    return file->catalog ? file->catalog : (file->catalog = catalog_new(file->binary));
}

static struct traced_function *request(struct plan *plan, struct traced_file *file,
                                       struct routine routine)
{
    struct traced_function *function =
        g_hash_table_lookup(file->function_at, GSIZE_TO_POINTER(routine.span.start));
    if (function)
        return function;
    function = g_malloc0(routine.is_ifunc ? sizeof(struct ifunc) : sizeof *function);
    *function = (struct traced_function){routine.name, file, routine.span.start, .routine = routine,
                                         .offsets = g_array_new(false, false, sizeof(u64))};
    g_hash_table_insert(file->function_at, GSIZE_TO_POINTER(routine.span.start), function);
    g_ptr_array_add(routine.is_ifunc ? file->ifuncs : plan->functions, function);
    return function;
}

/* A cold part has offsets of its own, but its entry and returns are those of its function. */
static void match(struct plan *plan, struct traced_file *file,
                  const struct description *description)
{
    g_autoptr(GArray) routines = catalog_find(plan_catalog(file), description);
    for (guint i = 0; i < routines->len; i++) {
        struct routine routine = g_array_index(routines, struct routine, i);
        u64 address = routine.span.start + description->offset;
        bool is_offset = description->where == WHERE_OFFSET;
        if (routine.is_cold && is_offset && description_takes_name(description, routine.name) &&
            strstr(description->function, "cold"))
            routine = catalog_owner(file->catalog, &routine);
        if (routine.is_cold || !routine.span.end)
            continue;
        struct traced_function *function = request(plan, file, routine);
        function->wanted |= description->where;
        if (is_offset)
            g_array_append_val(function->offsets, address);
        g_hash_table_add(plan->matched, (void *)description->text);
    }
}

static bool place(struct plan *plan, struct traced_function *function, GError **error)
{
    struct traced_file *file = function->file;
    if (plan->options.reads_signatures && !file->signatures)
        file->signatures = signatures_new(file->binary);
    function->is_go = catalog_is_go(file->catalog, function->address);
    if (file->signatures)
        function->signature = signatures_find(file->signatures, function->address);
    /* Such a clone gives no result if no caller wants one. */
    if (function->signature && function->signature->result.kind != VALUE_NONE &&
        strstr(function->name, ".isra."))
        function->signature->result.kind = VALUE_UNSEEN;
    return place_probes(plan, function, error);
}

/* A stack pointer that has risen past a call may be on another stack. After these, it is not. */
static void watch_unwinders(struct plan *plan, struct traced_file *file)
{
    static char *const names[] = {"_Unwind_RaiseException",
                                  "_Unwind_ForcedUnwind",
                                  "_Unwind_Resume",
                                  "__cxa_begin_catch",
                                  "longjmp",
                                  "siglongjmp",
                                  "__longjmp_chk",
                                  "runtime.gopanic"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GArray) routines =
            catalog_find(plan_catalog(file), &(struct description){.function = names[i]});
        for (guint j = 0; j < routines->len; j++)
            g_ptr_array_unref(place_helper(plan, file, &g_array_index(routines, struct routine, j),
                                           ROLE_UNWINDER));
    }
}

static void plan_file(struct plan *plan, struct traced_file *file, bool is_program, GError **error)
{
    guint first = plan->functions->len;
    for (guint i = 0; i < plan->options.descriptions->len; i++)
        if (description_takes_module(description_at(plan, i), file->binary->sources.file.path,
                                     is_program))
            match(plan, file, description_at(plan, i));
    for (guint i = first; i < plan->functions->len; i++)
        if (!place(plan, plan->functions->pdata[i], error))
            error = nullptr;
    for (guint i = 0; i < file->ifuncs->len; i++) {
        struct ifunc *ifunc = file->ifuncs->pdata[i];
        ifunc->sites = place_helper(plan, file, &ifunc->request.routine, ROLE_RESOLVER);
    }
    if (plan->options.watches_unwinding)
        watch_unwinders(plan, file);
    if (plan->options.sampled)
        ghc_sites_place(plan, file);
}

struct traced_file *plan_add_file(struct plan *plan, int fd, const char *path, bool is_program,
                                  GError **error)
{
    auto_close int own = fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return nullptr;
    for (guint i = plan->files->len; i-- > 0;) {
        struct traced_file *file = plan->files->pdata[i];
        const struct object *known = file->binary->sources.file.object;
        if (object_status(known)->st_ino == status.st_ino &&
            object_status(known)->st_dev == status.st_dev && object_is_current(known))
            return file;
    }
    owned(object) object = object_open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    struct debug_search search = {&plan->options.debug, path, .root = AT_FDCWD};
    struct binary *binary = object && object_is_native(object)
                                ? binary_new(g_steal_pointer(&object), &search)
                                : nullptr;
    if (!binary)
        return nullptr;
    struct traced_file *file = g_new(struct traced_file, 1);
    *file = (struct traced_file){binary,
                                 fd_steal(&own),
                                 g_ptr_array_new(),
                                 .site_at = g_hash_table_new(nullptr, nullptr),
                                 .function_at = g_hash_table_new(nullptr, nullptr),
                                 .ifuncs = g_ptr_array_new_with_free_func(ifunc_free)};
    g_ptr_array_add(plan->files, file);
    plan_file(plan, file, is_program, error);
    return file;
}

void plan_resolve(struct plan *plan, struct ifunc *ifunc, u64 implementation)
{
    const struct traced_function *asked = &ifunc->request;
    struct traced_file *file = asked->file;
    struct routine routine = catalog_at(file->catalog, implementation);
    const struct traced_function *other =
        g_hash_table_lookup(file->function_at, GSIZE_TO_POINTER(implementation));
    ifunc->is_resolved = true;
    if (routine.span.start != implementation || !routine.span.end) {
        g_ptr_array_add(
            plan->notes,
            g_strdup_printf("%s is not probed: it is implemented outside its file, as in the vDSO",
                            asked->name));
        return;
    }
    if (other) {
        g_ptr_array_add(plan->notes, g_strdup_printf("%s shows as %s, which is the same code",
                                                     asked->name, other->name));
        return;
    }
    routine.name = asked->name;
    struct traced_function *function = request(plan, file, routine);
    function->wanted = asked->wanted;
    for (guint i = 0; i < asked->offsets->len; i++)
        g_array_append_vals(
            function->offsets,
            &(u64){g_array_index(asked->offsets, u64, i) - asked->address + implementation}, 1);
    g_autoptr(GError) error = nullptr;
    if (!place(plan, function, &error))
        g_ptr_array_add(plan->notes, g_strdup(error->message));
}

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    return a->distance != b->distance ? (int)a->distance - (int)b->distance
                                      : strcmp(a->name, b->name);
}

static bool takes_file(const struct plan *plan, const struct description *description, guint index)
{
    const struct traced_file *file = plan->files->pdata[index];
    return description_takes_module(description, file->binary->sources.file.path, index == 0);
}

static char *suggest(struct plan *plan, const struct description *description)
{
    g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct suggestion));
    for (guint i = 0; i < plan->files->len; i++)
        if (takes_file(plan, description, i))
            catalog_suggest(plan_catalog(plan->files->pdata[i]), description->function, near);
    g_array_sort(near, compare_suggestions);
    GString *text = g_string_new(nullptr);
    struct suggestion *all = (struct suggestion *)near->data;
    for (guint i = 0, shown = 0; i < near->len; i++)
        if (shown < SUGGESTIONS && (!i || !g_str_equal(all[i].name, all[i - 1].name)))
            g_string_append_printf(text, "%s%s", shown++ ? ", " : ": near names are ", all[i].name);
    for (guint i = 0; i < near->len; i++)
        g_free(all[i].name);
    return g_string_free(text, false);
}

bool plan_check_matches(struct plan *plan, bool is_final, bool needs_module, GError **error)
{
    for (guint i = 0; i < plan->options.descriptions->len; i++) {
        const struct description *description = description_at(plan, i);
        bool has_file = false;
        for (guint j = 0; j < plan->files->len; j++)
            has_file |= takes_file(plan, description, j);
        bool is_settled =
            has_file && (description->module ? !strpbrk(description->module, "*?") : !needs_module);
        if (g_hash_table_contains(plan->matched, description->text) || !(is_final || is_settled))
            continue;
        g_autofree char *near = suggest(plan, description);
        return has_file ? fail(error, "%s matches no function%s", description->text, near)
                        : fail(error, "%s matches nothing: there is no program or library %s%s",
                               description->text, description->module,
                               description->where == (WHERE_ENTRY | WHERE_RETURN)
                                   ? ", and WHERE is entry, return or an offset"
                                   : "");
    }
    return true;
}
