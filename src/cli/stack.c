#include "cli/naming.h"
#include "cli/target.h"
#include "sinks/output.h"
#include "views/threads.h"

static bool write_stacks(u32 pid, const struct pipeline_options *options, GError **error)
{
    owned(profile) profile = profile_new();
    owned(pipeline) pipeline = pipeline_new(profile, options);
    locator_prepare_libc(pipeline_locator(pipeline));
    g_autoptr(GError) refusal = nullptr;
    g_autoptr(GArray) threads = dump_threads(pid, pipeline, &refusal);
    if (!threads) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    locator_collect_names(pipeline_locator(pipeline), true);
    owned(late_names) names = late_names_new(options->debug.directories);
    if (late_names_fetcher(names))
        naming_complete(names, profile, false);

    owned(output) output = output_open_view("-", error);
    if (!output)
        return false;
    threads_write(output_stream(output), profile, threads);
    if (!output_finish(output, error))
        return false;
    for (guint i = 0; i < profile->notes->len; i++)
        cli_say("%s", profile_string(profile, g_array_index(profile->notes, u32, i)));
    if (refusal)
        cli_say("some stacks are missing: %s", refusal->message);
    return true;
}

static int run(char **argv)
{
    g_auto(GStrv) directories = nullptr;
    int max_depth = DEFAULT_DEPTH;
    const GOptionEntry options[] = {MAX_DEPTH_OPTION(&max_depth), DEBUG_DIR_OPTION(&directories),
                                    G_OPTION_ENTRY_NULL};
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    u32 pid = 0;
    if (!cli_parse(&stack_command, argv, TABLES(options), &operands, &error) ||
        !cli_check_range("--max-depth", max_depth, DEPTH_MAX, &error))
        return cli_misused(&stack_command, error);
    if (g_strv_length(operands.words) != 1 || operands.after_dashes)
        fail(&error, "it takes the id of one process");
    if (error || !cli_parse_pid(operands.words[0], &pid, &error))
        return cli_misused(&stack_command, error);

    __attribute__((cleanup(selection_clear))) struct selection selection = {};
    struct pipeline_options unwinding = {(u32)max_depth, false, {directories, nullptr}};
    return selection_add_process(&selection, pid, &error) && write_stacks(pid, &unwinding, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command stack_command = {
    .name = "stack",
    .operands = "PID",
    .summary = "Show where every thread of a process is now",
    .examples = "Examples:\n"
                "  wick stack 4242\n"
                "  sudo wick stack $(pidof -s nginx)\n",
    .run = run,
};
