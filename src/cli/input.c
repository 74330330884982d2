#include "cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "formats/import.h"
#include "process/tasks.h"
#include "profile/merge.h"
#include "views/text.h"

void input_init(struct input *input)
{
    *input = (struct input){.options = {DEBUG_DIR_OPTION(&input->debug_directories)}};
    filters_init(&input->filters);
}

void input_clear(struct input *input)
{
    g_strfreev(input->debug_directories);
    filters_clear(&input->filters);
}

bool input_finish(struct input *input, const struct operands *operands, GError **error)
{
    if (operands->after_dashes)
        return fail(error, "this command reads a file and runs nothing");
    input->paths = operands->words[0] ? operands->words : nullptr;
    return filters_finish(&input->filters, error);
}

/* The commands of a pipeline are children of one shell. */
static bool is_written_by_sibling(const struct stat *pipe)
{
    g_autoptr(GArray) siblings = tasks_list_children((u32)getppid(), (u32)getppid());
    for (guint i = 0; i < siblings->len; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%u/fd/1", g_array_index(siblings, u32, i));
        struct stat output;
        if (stat(path, &output) == 0 && output.st_ino == pipe->st_ino &&
            output.st_dev == pipe->st_dev)
            return true;
    }
    return false;
}

/* A pipe may merely be inherited, as from a build system, and then never ends. */
bool input_is_on_stdin(void)
{
    enum {
        PATIENCE_MS = 100
    };
    struct stat status;
    struct pollfd data = {STDIN_FILENO, POLLIN};
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
        return S_ISREG(status.st_mode) && status.st_size && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    return is_written_by_sibling(&status) ||
           (poll(&data, 1, PATIENCE_MS) > 0 ? data.revents & POLLIN
                                            : access(DEFAULT_RECORDING, F_OK) != 0);
}

static void complete(const struct input *input, const char *name, struct profile *profile)
{
    if (profile->damaged_bytes)
        cli_say("%s: skipped %s bytes that are damaged or cut off", name,
                format_count(profile->damaged_bytes).text);
    else if (!profile->facts.is_finished)
        cli_say("%s: the recording is unfinished: its recorder is still running or was killed",
                name);
    guint known_notes = profile->is_imported ? 0 : profile->notes->len;
    if (!profile->is_imported || (!profile->hides_cuts && g_getenv("DEBUGINFOD_URLS"))) {
        owned(late_names) names = late_names_new(input->debug_directories);
        naming_complete(names, profile, false);
    }
    for (guint i = known_notes; i < profile->notes->len; i++)
        cli_say("%s", profile_string(profile, g_array_index(profile->notes, u32, i)));
}

/* Of several events, takes the favourite or else the first, and says so. */
static const char *choose_event(const struct profile *profile, const char *favourite)
{
    const char *chosen = nullptr;
    for (u32 id = 1; id < profile->events.count; id++) {
        const char *name = profile_string(profile, profile_event(profile, id)->name);
        if (!chosen || g_strcmp0(name, favourite) == 0)
            chosen = name;
    }
    g_autoptr(GString) others = g_string_new(nullptr);
    for (u32 id = 1; id < profile->events.count; id++) {
        const char *name = profile_string(profile, profile_event(profile, id)->name);
        if (!g_str_equal(name, chosen))
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", name);
    }
    cli_say("showing the event %s; --event can also choose %s", chosen, others->str);
    return chosen;
}

bool input_filter(const struct input *input, struct profile *profile, GError **error)
{
    struct filter filter = input->filters.filter;
    if (!filter.event && !input->keeps_events && profile->events.count > 2)
        filter.event = (char *)choose_event(profile, input->favourite_event);
    if (!filter_check(&filter, profile, error))
        return false;
    guint before = profile->samples->len;
    filter_profile(&filter, profile);
    if (before && !profile->samples->len)
        cli_say("no sample passes the filters");
    return true;
}

static const char *name_of(const char *path)
{
    return g_str_equal(path, "-") ? "stdin" : path;
}

static struct profile *load_one(const struct input *input, const char *path, GError **error)
{
    auto_close int fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, "cannot open %s", path);
        return nullptr;
    }
    struct profile *profile =
        import_any(fd, &(struct debug_options){input->debug_directories}, error);
    if (profile)
        complete(input, name_of(path), profile);
    else
        g_prefix_error(error, "%s: ", name_of(path));
    return profile;
}

struct profile *input_load(const struct input *input, GError **error)
{
    char **paths = input->paths ? input->paths : (char *[]){DEFAULT_RECORDING, nullptr};
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    for (char **path = paths; *path; path++) {
        struct profile *profile = load_one(input, *path, error);
        if (!profile)
            return nullptr;
        g_ptr_array_add(profiles, profile);
    }
    owned(profile) profile = profiles_merge(profiles);
    if (input_filter(input, profile, error))
        return g_steal_pointer(&profile);
    if (*paths && !paths[1])
        g_prefix_error(error, "%s: ", name_of(*paths));
    return nullptr;
}
