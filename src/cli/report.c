#include "views/report.h"
#include "cli/input.h"
#include "sinks/output.h"
#include "views/assembly.h"
#include "views/groups.h"
#include "views/source.h"
#include "views/summary.h"
#include "views/text.h"

struct request {
    gboolean as_tree;
    char *callers, *source, *assembly, *by;
    enum grouping grouping;
    struct report_options options;
};

static void request_clear(struct request *request)
{
    g_free(request->callers);
    g_free(request->source);
    g_free(request->assembly);
    g_free(request->by);
}

static bool check_request(struct request *request, GError **error)
{
    static const char *const groupings[] = {"function", "file",    "source-file",
                                            "thread",   "process", nullptr};
    int grouping = 0;
    if (!cli_choose("--by", request->by, groupings, &grouping, error))
        return false;
    request->grouping = (enum grouping)grouping;
    if (request->options.min_percent != report_options_for_stdout().min_percent)
        request->options.height = G_MAXUINT;
    if (!cli_check_min_percent(request->options.min_percent, error))
        return false;
    /* A tree can have threads or processes at its top. */
    bool is_grouped = grouping && !(request->as_tree && grouping >= BY_THREAD);
    int views = request->as_tree + is_grouped + !!request->callers + !!request->source +
                !!request->assembly;
    return views <= 1 ||
           fail(error, "give only one of --tree, --callers, --source, --asm and --by, or --tree "
                       "with --by thread or process");
}

static bool write_callers(FILE *out, struct profile *profile, const struct request *request,
                          GError **error)
{
    owned(calltree) tree = calltree_new(
        profile, &(struct calltree_options){.is_reversed = true, .callee = request->callers});
    if (tree->count == 1)
        return fail(error, "no sample has a function %s", request->callers);
    putc('\n', out);
    report_write_callers(out, tree, &request->options);
    return true;
}

static bool write_report(FILE *out, struct profile *profile, const struct input *input,
                         const struct request *request, GError **error)
{
    const struct report_options *options = &request->options;
    if (request->assembly && profile->is_aggregate)
        return fail(error, "--asm needs a recording: this file has only names");
    if (request->source)
        return source_write(out, profile, request->source, options, error);
    if (request->grouping && profile->is_aggregate && profile->threads.count == 1 &&
        (profile->modules.count == 1 || !profile_module(profile, 1)->path))
        return fail(error, "--by %s needs a recording: this file has only names", request->by);

    owned(quality) quality = quality_of(profile);
    g_autofree char *headline = summary_headline(profile, quality);
    report_put_line(out, headline, options);
    if (!profile->samples->len) {
        report_put_line(out, NO_SAMPLES, options);
        return true;
    }
    if (request->assembly)
        return assembly_write(out, profile, request->assembly, input->debug_directories, options,
                              error);
    if (request->callers)
        return write_callers(out, profile, request, error);
    putc('\n', out);
    if (request->grouping && !request->as_tree) {
        groups_write(out, profile, request->grouping, options);
        return true;
    }
    enum thread_label label = request->grouping == BY_THREAD ? LABEL_NAME_PID_TID
                              : request->grouping            ? LABEL_PROCESS
                                                             : LABEL_NONE;
    owned(calltree) tree = calltree_new(profile, &(struct calltree_options){.thread_label = label});
    (request->as_tree ? report_write_tree : report_write_functions)(out, tree, options);
    return true;
}

static int run(char **argv)
{
    __attribute__((cleanup(request_clear))) struct request request = {
        .options = report_options_for_stdout()};
    const GOptionEntry options[] = {
        {"tree", 0, 0, G_OPTION_ARG_NONE, &request.as_tree, "Show an indented call tree", nullptr},
        {"callers", 0, 0, G_OPTION_ARG_FILENAME, &request.callers, "Show who calls this function",
         "FUNC"},
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &request.source,
         "Show the source lines of this function", "FUNC"},
        {"asm", 0, 0, G_OPTION_ARG_FILENAME, &request.assembly,
         "Show the instructions of this function", "FUNC"},
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &request.by,
         "What to add up by: function, file, source-file, thread or process", "WHAT"},
        MIN_PERCENT_OPTION(&request.options.min_percent),
        G_OPTION_ENTRY_NULL,
    };
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    auto_input input;
    input_init(&input);
    if (!cli_parse(&report_command, argv, TABLES(options, INPUT_OPTIONS(input)), &operands,
                   &error) ||
        !check_request(&request, &error) || !input_finish(&input, &operands, &error))
        return cli_misused(&report_command, error);

    input.favourite_event = request.assembly ? "hits" : nullptr;
    owned(profile) profile = input_load(&input, &error);
    owned(output) output = profile ? output_open_view("-", &error) : nullptr;
    return output && write_report(output_stream(output), profile, &input, &request, &error) &&
                   output_finish(output, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command report_command = {
    .name = "report",
    .operands = "[FILE]...",
    .summary = "List where a recording's time went",
    .examples = "Examples:\n"
                "  wick report\n"
                "  wick report --tree --min-percent 2 test.wick\n"
                "  wick report --callers malloc --thread 'worker*'\n"
                "  wick report --by thread --time 2..5\n",
    .run = run,
};
