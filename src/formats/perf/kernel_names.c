#include "formats/perf/kernel_names.h"

#include "object/notes.h"
#include "process/binaries.h"
#include "symbols/kallsyms.h"

struct kernel_names {
    struct kallsyms *kallsyms;
    u64 base, shift; /* from the recording's addresses to those of the list */
};

static bool is_running(const char *build_id)
{
    g_autofree char *notes = NULL;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);
    g_autofree char *own = notes_find_build_id((struct bytes){(const u8 *)notes, size});
    return g_strcmp0(own, build_id) == 0;
}

/* After another boot, only the kernel proper is still in the same order. */
static const char *name(void *context, u64 address)
{
    struct kernel_names *names = context;
    return names->shift && !kallsyms_is_core(names->base, address)
               ? NULL
               : kallsyms_name(names->kallsyms, address + names->shift);
}

struct kernel_names *kernel_names_new(struct locator *locator, const char *build_id,
                                      bool is_from_here, const char *symbol, u64 address)
{
    g_autofree char *path = build_id ? binaries_path_in_perf_cache(build_id, "kallsyms") : NULL;
    u64 listed = path ? kallsyms_address_of(path, symbol) : 0;
    if (!listed && (build_id ? is_running(build_id) : is_from_here)) {
        g_free(path);
        listed = kallsyms_address_of(path = g_strdup(KALLSYMS), symbol);
    }
    struct kernel_names *names = g_new(struct kernel_names, 1);
    *names =
        (struct kernel_names){kallsyms_new(path ? path : "", false), address, listed - address};
    locator_set_kernel_base(locator, listed ? address : 0);
    locator_set_kernel_namer(locator, name, names);
    return names;
}

void kernel_names_free(struct kernel_names *names)
{
    kallsyms_free(names->kallsyms);
    g_free(names);
}
