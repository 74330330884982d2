#include "views/report.h"
#include "cli/input.h"
#include "sinks/output.h"
#include "views/source.h"
#include "views/status.h"
#include "views/summary.h"

static bool report(const struct input *input, const char *function, bool as_tree,
                   double min_percent, GError **error)
{
    owned(profile) profile = input_load(input, error);
    owned(output) output = profile ? output_open_view("-", error) : NULL;
    if (!output)
        return false;
    FILE *out = output_stream(output);

    if (function)
        return source_write(out, profile, function, error) && output_finish(output, error);

    owned(quality) quality = quality_of(profile);
    g_autofree char *headline = summary_headline(profile, quality);
    fprintf(out, "%s\n", headline);
    if (quality->samples) {
        unsigned rows = 0, columns = 0;
        struct report_options options = {
            terminal_size(STDOUT_FILENO, &rows, &columns) ? columns : SIZE_MAX, min_percent};
        owned(calltree) tree = calltree_new(profile, &(struct calltree_options){0});
        putc('\n', out);
        (as_tree ? report_write_tree : report_write_functions)(out, tree, &options);
    }
    return output_finish(output, error);
}

static int run(char **argv)
{
    gboolean as_tree = false;
    g_autofree char *function = NULL;
    double min_percent = isatty(STDOUT_FILENO) ? 0.5 : 0;
    const GOptionEntry options[] = {
        {"tree", 0, 0, G_OPTION_ARG_NONE, &as_tree, "Show an indented call tree", NULL},
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &function, "Show the source lines of this function",
         "FUNC"},
        {"min-percent", 0, 0, G_OPTION_ARG_DOUBLE, &min_percent,
         "Leave out what has a smaller total (0.5 on a terminal, else 0)", "PERCENT"},
        G_OPTION_ENTRY_NULL,
    };
    auto_operands operands = {0};
    g_autoptr(GError) error = NULL;
    auto_input input;
    input_init(&input);
    if (!cli_parse(&report_command, argv, options, input.options, &operands, &error) ||
        !input_finish(&input, &operands, &error))
        return cli_misused(&report_command, error);
    return report(&input, function, as_tree, min_percent, &error) ? EXIT_SUCCESS
                                                                  : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command report_command = {
    .name = "report",
    .operands = "[FILE]",
    .summary = "List where a recording's time went",
    .examples = "Examples:\n"
                "  wick report\n"
                "  wick report --tree --min-percent 2 test.wick\n",
    .run = run,
};
