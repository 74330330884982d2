#include "cli/input.h"

#include "pipeline/late_names.h"
#include "profile/recording.h"
#include "views/text.h"

bool input_path(const struct operands *operands, const char **path, GError **error)
{
    if (operands->after_dashes)
        return fail(error, "this command reads a file and runs nothing");
    if (operands->words[0] && operands->words[1])
        return fail(error, "one file at a time: '%s' is one too many", operands->words[1]);
    *path = operands->words[0] ? operands->words[0] : DEFAULT_RECORDING;
    return true;
}

struct profile *input_load(const char *path, GError **error)
{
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
    name_missing_locations(profile);
    return profile;
}
