#include "cli/input.h"

#include <poll.h>
#include <sys/stat.h>

#include "formats/folded.h"
#include "process/tasks.h"
#include "profile/recording.h"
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
    if (operands->words[0] && operands->words[1])
        return fail(error, "one file at a time: '%s' is one too many", operands->words[1]);
    input->path = operands->words[0] ? operands->words[0] : DEFAULT_RECORDING;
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

static struct profile *read_any(FILE *file, GError **error)
{
    int first = getc(file);
    if (first == EOF) {
        ferror(file) ? fail_errno(error, "cannot read") : fail(error, "the file is empty");
        return NULL;
    }
    if (ungetc(first, file) == RECORDING_FIRST_BYTE)
        return recording_read(file, error);
    owned(text_lines) lines = text_lines_new(file);
    return folded_read(lines, error);
}

static void complete(const struct input *input, const char *name, struct profile *profile)
{
    if (profile->damaged_bytes)
        cli_say("%s: skipped %s bytes that are damaged or cut off", name,
                format_count(profile->damaged_bytes).text);
    else if (!profile->facts.is_finished)
        cli_say("%s: the recording is unfinished: its recorder is still running or was killed",
                name);
    guint known_notes = profile->is_aggregate ? 0 : profile->notes->len;
    if (!profile->is_aggregate) {
        owned(late_names) names = late_names_new(input->debug_directories);
        naming_complete(names, profile, false);
    }
    for (guint i = known_notes; i < profile->notes->len; i++)
        cli_say("%s", profile_string(profile, g_array_index(profile->notes, u32, i)));
}

bool input_filter(const struct input *input, struct profile *profile, GError **error)
{
    struct filter filter = input->filters.filter;
    if (!filter.event && !input->keeps_events && profile->events.count > 2) {
        filter.event = (char *)profile_string(profile, profile_event(profile, 1)->name);
        for (u32 id = 2; id < profile->events.count; id++)
            if (g_strcmp0(profile_string(profile, profile_event(profile, id)->name),
                          input->favourite_event) == 0)
                filter.event = (char *)input->favourite_event;
        cli_say("showing the event %s; 'wick info' lists the others, for --event", filter.event);
    }
    if (!filter_check(&filter, profile, error))
        return false;
    guint before = profile->samples->len;
    filter_profile(&filter, profile);
    if (before && !profile->samples->len)
        cli_say("no sample passes the filters");
    return true;
}

struct profile *input_load(const struct input *input, GError **error)
{
    const char *path = input->path;
    bool is_stdin = g_str_equal(path, "-");
    const char *name = is_stdin ? "stdin" : path;
    g_autoptr(FILE) file = is_stdin ? NULL : fopen(path, "re");
    if (!is_stdin && !file) {
        fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    owned(profile) profile = read_any(is_stdin ? stdin : file, error);
    if (profile)
        complete(input, name, profile);
    if (profile && input_filter(input, profile, error))
        return g_steal_pointer(&profile);
    g_prefix_error(error, "%s: ", name);
    return NULL;
}
