#include "formats/perf/kernel_names.h"

#include "object/notes.h"
#include "process/binaries.h"
#include "symbols/kallsyms.h"

struct kernel_names {
    struct locator *locator;
    char *path;
    GThread *reading;
    GArray *addresses;
    u64 base, shift; /* from the recording's addresses to those of the list */
};

static bool is_running(const char *build_id)
{
    g_autofree char *notes = nullptr;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, nullptr);
    g_autofree char *own = notes_find_build_id((struct bytes){(const u8 *)notes, size});
    return g_strcmp0(own, build_id) == 0;
}

static void *read_list(void *path)
{
    return kallsyms_new(path, true);
}

/* The kernel takes longer to print its list than most files take to read, so names come last. */
static const char *put_off(void *context, u64 address)
{
    struct kernel_names *names = context;
    if (!names->reading)
        names->reading = g_thread_new("wick-kallsyms", read_list, names->path);
    g_array_append_val(names->addresses, address);
    return nullptr;
}

struct kernel_names *kernel_names_new(struct locator *locator, const char *build_id,
                                      bool is_from_here, const char *symbol, u64 address)
{
    g_autofree char *path = build_id ? binaries_path_in_perf_cache(build_id, "kallsyms") : nullptr;
    u64 listed = path ? kallsyms_address_of(path, symbol) : 0;
    if (!listed && (build_id ? is_running(build_id) : is_from_here)) {
        g_free(path);
        listed = kallsyms_address_of(path = g_strdup(KALLSYMS), symbol);
    }
    struct kernel_names *names = g_new(struct kernel_names, 1);
    *names = (struct kernel_names){locator, g_strdup(path ? path : ""),
                                   nullptr, g_array_new(false, false, sizeof(u64)),
                                   address, listed - address};
    locator_set_kernel_base(locator, listed ? address : 0);
    locator_set_kernel_namer(locator, put_off, names);
    return names;
}

void kernel_names_finish(struct kernel_names *names, struct profile *profile)
{
    owned(kallsyms) kallsyms = names->reading ? g_thread_join(names->reading) : nullptr;
    for (guint i = 0; i < names->addresses->len; i++) {
        u64 address = g_array_index(names->addresses, u64, i);
        /* After another boot, only the kernel proper is still in the same order. */
        const char *name = names->shift && !kallsyms_is_core(names->base, address)
                               ? nullptr
                               : kallsyms_name(kallsyms, address + names->shift);
        if (name)
            profile_name_function(profile, locator_kernel_location(names->locator, address), name);
    }
    g_array_unref(names->addresses);
    g_free(names->path);
    g_free(names);
}
