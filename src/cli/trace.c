#include "cli/tracing.h"
#include "engines/access.h"
#include "probe/files.h"
#include "sinks/output.h"
#include "views/tallies.h"

struct arguments {
    struct trace_request request;
    gboolean lists, has_addresses;
    char *file, *min_duration;
    GArray *descriptions;
};

static void arguments_clear(struct arguments *arguments)
{
    g_free(arguments->request.log);
    g_free(arguments->request.recording);
    g_free(arguments->file);
    g_free(arguments->min_duration);
    g_array_unref(arguments->descriptions);
}

static bool parse_duration(const char *text, u64 *duration, GError **error)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 1e9}};
    char *unit = nullptr;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; unit > text && number >= 0 && number < 1e9 && i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(unit, units[i].name)) {
            *duration = (u64)(number * units[i].nanoseconds);
            return true;
        }
    }
    return fail(error, "--min-duration takes a time such as 50us, 2ms or 1.5s");
}

/* A description such as pid123:::entry names its own target. */
static bool take_descriptions(struct arguments *arguments, struct target *target,
                              const struct operands *operands, GError **error)
{
    if (!operands->words[0])
        return fail(error, "name a probe, as in 'malloc', 'libz.so:deflate*:return' or 'main:'");
    for (char **word = operands->words; *word; word++)
        if (!descriptions_add(arguments->descriptions, *word, error))
            return false;
    u32 pid = 0;
    for (guint i = 0; i < arguments->descriptions->len; i++) {
        u32 named = g_array_index(arguments->descriptions, struct description, i).pid;
        if (named && (target_is_given(target, operands) || (pid && pid != named)))
            return fail(error, "pid%u names a target, and so does something else: write pid$target",
                        named);
        pid = named ? named : pid;
    }
    g_autofree char *number = g_strdup_printf("%u", pid);
    if (pid)
        target->pid_lists = g_strdupv((char *[]){number, nullptr});
    return true;
}

static bool check_arguments(struct arguments *arguments, struct target *target,
                            const struct operands *operands, GError **error)
{
    const struct trace_request *request = &arguments->request;
    if (!take_descriptions(arguments, target, operands, error) ||
        (arguments->min_duration &&
         !parse_duration(arguments->min_duration, &arguments->request.min_duration, error)))
        return false;
    if (request->min_duration && request->counts)
        return fail(error, "--count does not time calls: use --min-duration with --stats");
    if (g_strcmp0(request->recording, "-") == 0)
        return fail(error, "a trace's recording goes to a file, and not to stdout");
    if (arguments->file)
        return (arguments->lists && !target_is_given(target, operands)) ||
               fail(error, "--file goes with -l, in place of a target");
    if (!target_is_given(target, operands))
        return fail(error, "say what to trace: a command after '--', or -p PID");
    return target_finish(target, &(struct operands){(char *[]){nullptr}, operands->after_dashes},
                         error);
}

static bool add_files(struct plan *plan, const struct arguments *arguments,
                      const struct target *target, GError **error)
{
    if (arguments->file)
        return files_add_path(plan, arguments->file, true, error);
    __attribute__((cleanup(selection_clear))) struct selection selection = {};
    if (!target_select(target, &selection, error))
        return false;
    for (guint i = 0; selection.pids && i < selection.pids->len && !*error; i++)
        g_array_unref(files_add_process(plan, g_array_index(selection.pids, u32, i), error));
    return !*error && (selection.pids || files_add_command(plan, target->argv[0], error)) &&
           files_add_named(plan, arguments->descriptions, error);
}

static bool list(struct plan *plan, const struct arguments *arguments, GError **error)
{
    const char *path = arguments->request.log;
    for (guint i = 0; i < plan->notes->len; i++)
        cli_say("%s", (const char *)plan->notes->pdata[i]);
    owned(output) output = output_open_view(path ? path : "-", error);
    if (output)
        tallies_write_probes(output_stream(output), plan, arguments->has_addresses);
    return output && output_finish(output, error) && plan_check_matches(plan, true, true, error);
}

static int trace(const struct arguments *arguments, const struct target *target)
{
    const struct trace_request *request = &arguments->request;
    bool streams = trace_streams_hits(request);
    bool pairs = request->is_flow || request->has_stats || request->min_duration ||
                 (request->recording && streams);
    owned(plan) plan = plan_new(&(struct plan_options){
        arguments->descriptions,
        {target->debug_directories, nullptr},
        .only_counts = !streams && !request->has_stats && !arguments->lists,
        .pairs_calls = pairs && !arguments->lists,
        .watches_unwinding = streams && !arguments->lists,
        .needs_registers = arguments->lists || request->has_arguments || request->has_stacks,
        .reads_signatures = request->has_arguments});
    g_autoptr(GError) error = nullptr;
    if ((!arguments->lists && !access_check_bpf(&error)) ||
        !add_files(plan, arguments, target, &error) ||
        (arguments->lists && !list(plan, arguments, &error)))
        return cli_fail(error, arguments->lists ? STATUS_FAILURE : target_failure(target));
    return arguments->lists ? EXIT_SUCCESS : trace_target(target, request, plan);
}

static int run(char **argv)
{
    __attribute__((cleanup(arguments_clear))) struct arguments arguments = {.descriptions =
                                                                                descriptions_new()};
    struct trace_request *request = &arguments.request;
    const GOptionEntry options[] = {
        {"list", 'l', 0, G_OPTION_ARG_NONE, &arguments.lists,
         "List the probes that match, and attach nothing", nullptr},
        {"file", 0, 0, G_OPTION_ARG_FILENAME, &arguments.file,
         "With -l, look in this file in place of a target", "BINARY"},
        {"addresses", 0, 0, G_OPTION_ARG_NONE, &arguments.has_addresses,
         "With -l, add the addresses of the instructions that get probed", nullptr},
        {"count", 0, 0, G_OPTION_ARG_NONE, &request->counts,
         "At the end, print how often each probe fired", nullptr},
        {"flow", 0, 0, G_OPTION_ARG_NONE, &request->is_flow,
         "Print calls indented by depth, with their durations", nullptr},
        {"stats", 0, 0, G_OPTION_ARG_NONE, &request->has_stats,
         "At the end, print each function's times and a histogram", nullptr},
        {"args", 0, 0, G_OPTION_ARG_NONE, &request->has_arguments,
         "Print arguments and return values", nullptr},
        {"stack", 0, 0, G_OPTION_ARG_NONE, &request->has_stacks,
         "Print the whole stack at each hit", nullptr},
        {"min-duration", 0, 0, G_OPTION_ARG_FILENAME, &arguments.min_duration,
         "Keep only calls that take this long, as in 2ms", "TIME"},
        {"log", 0, 0, G_OPTION_ARG_FILENAME, &request->log,
         "Write the text to this file, not to stdout", "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->recording,
         "Write a recording of the calls and of the offsets' counts", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    auto_target target;
    target_init(&target);
    target_keep_options(&target, (const char *[]){"pid", "duration", "delay", "max-depth", "user",
                                                  "debug-dir", "quiet", nullptr});
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    if (!cli_parse(&trace_command, argv, TABLES(options, target.options), &operands, &error) ||
        !check_arguments(&arguments, &target, &operands, &error))
        return cli_misused(&trace_command, error);
    return trace(&arguments, &target);
}

const struct cli_command trace_command = {
    .name = "trace",
    .operands = "[MODULE:]FUNCTION[:WHERE]... [-- COMMAND... | -p PID]",
    .summary = "Probe the entries, returns and instructions of functions",
    .examples = "Examples:\n"
                "  sudo wick trace --args libc:open -- cat /etc/hosts\n"
                "  sudo wick trace --stats 'libz.so:deflate*' -p 4242 -d 10\n"
                "  sudo wick trace --flow -o calls.wick 'a.out:*' -- ./test\n"
                "  wick trace -l 'parse_*:' --file ./server\n",
    .run = run,
};
