#include "cli/target.h"

#include "cli/naming.h"

enum {
    DEFAULT_FREQUENCY = 999,
    FREQUENCY_MAX = 100000, /* the kernel's timer takes no period under 10 microseconds */
    DEFAULT_DEPTH = 4096,
    DEPTH_MAX = 131072, /* such a sample takes an eighth of the smallest ring */
};

void target_init(struct target *target)
{
    *target = (struct target){
        .frequency = DEFAULT_FREQUENCY,
        .max_depth = DEFAULT_DEPTH,
        .options =
            {
                {"frequency", 'F', 0, G_OPTION_ARG_INT, &target->frequency,
                 "Take this many samples a second of CPU time (999)", "HZ"},
                {"event", 'e', 0, G_OPTION_ARG_FILENAME, &target->event, "What to sample: cpu",
                 "EVENT"},
                {"engine", 0, 0, G_OPTION_ARG_FILENAME, &target->engine,
                 "How to sample: auto or bpf", "ENGINE"},
                {"unwind", 0, 0, G_OPTION_ARG_FILENAME, &target->unwind,
                 "How to find callers: auto, or fp for frame pointers alone", "METHOD"},
                {"max-depth", 0, 0, G_OPTION_ARG_INT, &target->max_depth,
                 "Keep this many of a stack's innermost frames (4096)", "FRAMES"},
                {"user", 0, 0, G_OPTION_ARG_FILENAME, &target->user, "Run the command as this user",
                 "USER"},
                DEBUG_DIR_OPTION(&target->debug_directories),
                {"quiet", 'q', 0, G_OPTION_ARG_NONE, &target->is_quiet,
                 "Show no status line and no summary", NULL},
                {"cross-check", 0, 0, G_OPTION_ARG_NONE, &target->cross_checks,
                 "Repeat the kernel's walks in user space, and count the differences", NULL},
            },
    };
}

void target_clear(struct target *target)
{
    g_free(target->engine);
    g_free(target->event);
    g_free(target->unwind);
    g_free(target->user);
    g_strfreev(target->debug_directories);
}

static bool check_range(const char *option, int value, int max, GError **error)
{
    return (value >= 1 && value <= max) || fail(error, "%s must be from 1 to %d", option, max);
}

bool target_finish(struct target *target, const struct operands *operands, GError **error)
{
    target->argv = operands->after_dashes;
    if (operands->words[0] || !target->argv || !target->argv[0])
        return fail(error, "the command to run goes after '--'");
    int choice = 0;
    if (!check_range("-F", target->frequency, FREQUENCY_MAX, error) ||
        !check_range("--max-depth", target->max_depth, DEPTH_MAX, error) ||
        !cli_choose("-e", target->event, (const char *[]){"cpu", NULL}, &choice, error) ||
        !cli_choose("--engine", target->engine, (const char *[]){"auto", "bpf", NULL}, &choice,
                    error) ||
        !cli_choose("--unwind", target->unwind, (const char *[]){"auto", "fp", NULL}, &choice,
                    error))
        return false;
    target->only_frame_pointers = choice;
    return true;
}

char *target_describe(const struct target *target)
{
    GString *text = g_string_new(NULL);
    for (char **word = target->argv; *word; word++) {
        bool is_plain =
            **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_")];
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, false);
}
