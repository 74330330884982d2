#include "cli/input.h"

#include "profile/recording.h"
#include "views/text.h"

void input_init(struct input *input)
{
    *input = (struct input){.options = {DEBUG_DIR_OPTION(&input->debug_directories)}};
}

void input_clear(struct input *input)
{
    g_strfreev(input->debug_directories);
}

bool input_finish(struct input *input, const struct operands *operands, GError **error)
{
    if (operands->after_dashes)
        return fail(error, "this command reads a file and runs nothing");
    if (operands->words[0] && operands->words[1])
        return fail(error, "one file at a time: '%s' is one too many", operands->words[1]);
    input->path = operands->words[0] ? operands->words[0] : DEFAULT_RECORDING;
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
    struct profile *profile = recording_read(is_stdin ? stdin : file, error);
    if (!profile) {
        g_prefix_error(error, "%s: ", name);
        return NULL;
    }
    if (profile->damaged_bytes)
        cli_say("%s: skipped %s bytes that are damaged or cut off", name,
                format_count(profile->damaged_bytes).text);
    else if (!profile->facts.is_finished)
        cli_say("%s: the recording is unfinished: its recorder is still running or was killed",
                name);
    guint known_notes = profile->notes->len;
    owned(late_names) names = late_names_new(input->debug_directories);
    naming_complete(names, profile, false);
    for (guint i = known_notes; i < profile->notes->len; i++)
        cli_say("%s", profile_string(profile, g_array_index(profile->notes, u32, i)));
    return profile;
}
