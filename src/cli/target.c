#include "cli/target.h"

#include "base/clock.h"
#include "cli/naming.h"
#include "probe/ghc_engine.h"

enum {
    NOT_GIVEN = G_MININT,
    FREQUENCY_MAX = 100000, /* the kernel's timer takes no period under 10 microseconds */
    SECONDS_MAX = 1000000000,
};

void target_init(struct target *target)
{
    *target = (struct target){
        .frequency = NOT_GIVEN,
        .period = NOT_GIVEN,
        .seconds = NOT_GIVEN,
        .max_depth = DEFAULT_DEPTH,
        .options =
            {
                {"pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->pid_lists,
                 "Take these running processes and their descendants", "PID[,PID...]"},
                {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &target->cgroup,
                 "Sample what is in this cgroup or below it", "PATH"},
                {"all-cpus", 'a', 0, G_OPTION_ARG_NONE, &target->is_machine,
                 "Sample the whole machine", nullptr},
                {"idle", 0, 0, G_OPTION_ARG_NONE, &target->keeps_idle, "With -a, keep idle time",
                 nullptr},
                {"duration", 'd', 0, G_OPTION_ARG_DOUBLE, &target->seconds, "Go on for this long",
                 "SECONDS"},
                {"delay", 0, 0, G_OPTION_ARG_DOUBLE, &target->delay_seconds,
                 "Wait this long before starting", "SECONDS"},
                {"frequency", 'F', 0, G_OPTION_ARG_INT, &target->frequency,
                 "Take this many samples a second (999; 250 by ptrace)", "HZ"},
                {"event", 'e', 0, G_OPTION_ARG_FILENAME, &target->event,
                 "What to sample: cpu, wall, off-cpu, page-faults, context-switches, cycles...",
                 "EVENT"},
                {"period", 'c', 0, G_OPTION_ARG_INT, &target->period,
                 "Of an event that is not time, sample one in this many", "COUNT"},
                {"engine", 0, 0, G_OPTION_ARG_FILENAME, &target->engine_name,
                 "How to sample: auto, bpf, perf or ptrace", "ENGINE"},
                {"unwind", 0, 0, G_OPTION_ARG_FILENAME, &target->unwind,
                 "How to find callers, where fp is by frame pointers alone: auto or fp", "METHOD"},
                MAX_DEPTH_OPTION(&target->max_depth),
                {"user", 0, 0, G_OPTION_ARG_FILENAME, &target->user, "Run the command as this user",
                 "USER"},
                DEBUG_DIR_OPTION(&target->debug_directories),
                {"quiet", 'q', 0, G_OPTION_ARG_NONE, &target->is_quiet,
                 "Show no status line and no summary", nullptr},
                {"cross-check", 0, 0, G_OPTION_ARG_NONE, &target->cross_checks,
                 "Repeat the kernel's walks in user space, and count the differences", nullptr},
            },
    };
}

void target_keep_options(struct target *target, const char *const *names)
{
    GOptionEntry *kept = target->options;
    for (const GOptionEntry *option = target->options; option->long_name; option++)
        if (g_strv_contains(names, option->long_name))
            *kept++ = *option;
    *kept = (GOptionEntry)G_OPTION_ENTRY_NULL;
}

void target_clear(struct target *target)
{
    g_strfreev(target->pid_lists);
    g_strfreev(target->debug_directories);
    g_free(target->cgroup);
    g_free(target->engine_name);
    g_free(target->event);
    g_free(target->unwind);
    g_free(target->user);
    g_clear_pointer(&target->pids, g_array_unref);
}

static int count_selections(const struct target *target)
{
    return !!target->pid_lists + !!target->cgroup + !!target->is_machine;
}

bool target_is_given(const struct target *target, const struct operands *operands)
{
    return operands->after_dashes || count_selections(target);
}

/* pidof and pgrep give lists with spaces and newlines. */
static bool parse_pids(struct target *target, GError **error)
{
    g_autofree char *all = g_strjoinv(",", target->pid_lists);
    g_auto(GStrv) words = g_strsplit_set(all, ", \n", -1);
    target->pids = g_array_new(false, false, sizeof(u32));
    for (char **word = words; *word; word++) {
        u32 pid = 0;
        if (**word && !cli_parse_pid(*word, &pid, error))
            return false;
        if (pid)
            g_array_append_val(target->pids, pid);
    }
    return target->pids->len || fail(error, "-p has no process id");
}

static bool check_selection(struct target *target, const struct operands *operands, GError **error)
{
    target->argv = operands->after_dashes;
    if (operands->words[0] && count_selections(target))
        return fail(error,
                    "'%s' is one operand too many: a command goes after '--', and process ids are "
                    "joined by commas",
                    operands->words[0]);
    if (operands->words[0] || (target->argv && !target->argv[0]))
        return fail(error, "the command to run goes after '--'");
    if (!target_is_given(target, operands))
        return fail(error, "say what to sample: the command to run goes after '--', or give -p "
                           "PID, --cgroup PATH or -a");
    if (count_selections(target) > 1)
        return fail(error, "-p, --cgroup and -a do not go together");
    if (target->user && !target->argv)
        return fail(error, "--user is for a command that wick runs");
    if (target->keeps_idle && !target->is_machine)
        return fail(error, "--idle goes with -a");
    return !target->pid_lists || parse_pids(target, error);
}

static bool check_times(struct target *target, GError **error)
{
    bool has_end = target->seconds != NOT_GIVEN;
    if (has_end && !(target->seconds > 0 && target->seconds <= SECONDS_MAX))
        return fail(error, "-d takes a number of seconds that is above 0, and at most %d",
                    SECONDS_MAX);
    if (!(target->delay_seconds >= 0 && target->delay_seconds <= SECONDS_MAX))
        return fail(error, "--delay takes a number of seconds from 0 to %d", SECONDS_MAX);
    target->duration = has_end ? MAX((u64)(target->seconds * SECOND), 1) : 0;
    target->delay = (u64)(target->delay_seconds * SECOND);
    return true;
}

/* An option that was not given becomes 0. */
static bool check_optional(const char *option, int *value, int max, GError **error)
{
    if (*value != NOT_GIVEN)
        return cli_check_range(option, *value, max, error);
    *value = 0;
    return true;
}

static bool choose_event(struct target *target, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, nullptr, true);
    for (const struct trigger *trigger = triggers; trigger->name; trigger++)
        g_ptr_array_add(names, (void *)trigger->name);
    int choice = 0;
    if (!cli_choose("-e", target->event, (const char **)names->pdata, &choice, error) ||
        !check_optional("-F", &target->frequency, FREQUENCY_MAX, error) ||
        !check_optional("-c", &target->period, G_MAXINT, error))
        return false;
    const struct trigger *trigger = target->trigger = &triggers[choice];
    if (target->period && trigger_is_time(trigger))
        return fail(error, "-c is for events that are counted: the rate of %s is set by -F",
                    trigger->name);
    return true;
}

bool target_finish(struct target *target, const struct operands *operands, GError **error)
{
    int engine = 0, unwind = 0;
    if (!check_selection(target, operands, error) || !check_times(target, error) ||
        !choose_event(target, error) ||
        !cli_check_range("--max-depth", target->max_depth, DEPTH_MAX, error) ||
        !cli_choose("--engine", target->engine_name,
                    (const char *[]){"auto", "bpf", "perf", "ptrace", nullptr}, &engine, error) ||
        !cli_choose("--unwind", target->unwind, (const char *[]){"auto", "fp", nullptr}, &unwind,
                    error))
        return false;
    target->engine = engine ? engine_kinds[engine - 1] : nullptr;
    target->only_frame_pointers = unwind;
    if (target->trigger->type != TRIGGER_OF_GHC)
        return true;
    if (target->engine && target->engine != &bpf_engine)
        return fail(error, "%s needs the bpf engine", target->trigger->name);
    target->engine = &ghc_engine;
    return true;
}

bool target_select(const struct target *target, struct selection *selection, GError **error)
{
    *selection = (struct selection){target->is_machine ? SELECT_MACHINE : SELECT_COMMAND};
    if (count_selections(target) && !procfs_is_own())
        return fail(error, FOREIGN_PROC);
    for (guint i = 0; target->pids && i < target->pids->len; i++)
        if (!selection_add_process(selection, g_array_index(target->pids, u32, i), error))
            return false;
    return !target->cgroup || selection_set_cgroup(selection, target->cgroup, error);
}

char *target_describe(const struct target *target)
{
    if (target->is_machine)
        return g_strdup("the whole machine");
    if (target->cgroup)
        return g_strconcat("cgroup ", target->cgroup, nullptr);
    GString *text = g_string_new(nullptr);
    for (guint i = 0; target->pids && i < target->pids->len; i++) {
        u32 pid = g_array_index(target->pids, u32, i);
        struct task_status status = {};
        tasks_read_status(pid, pid, &status);
        g_string_append_printf(text, "%s%u (%s)", i ? ", " : "process ", pid, status.name.text);
    }
    for (char **word = target->argv; !target->pids && *word; word++) {
        bool is_plain =
            **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_")];
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, false);
}
