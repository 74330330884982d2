#include "cli/input.h"
#include "formats/folded.h"
#include "sinks/output.h"

static bool export(const struct input *input, const char *path,
                   const struct calltree_options *options, GError **error)
{
    owned(profile) profile = input_load(input, error);
    owned(output) output = profile ? output_open_view(path, error) : NULL;
    if (!output)
        return false;
    FILE *out = output_stream(output);
    owned(calltree) tree = calltree_new(profile, options);
    folded_write(out, tree);
    return output_finish(output, error);
}

static bool check_format(const char *format, GError **error)
{
    int choice = 0;
    return format ? cli_choose("-f", format, (const char *[]){"folded", NULL}, &choice, error)
                  : fail(error, "-f is needed, as in '-f folded'");
}

static int run(char **argv)
{
    g_autofree char *format = NULL, *output = NULL, *weight = NULL;
    gboolean has_pid = false, has_tid = false, marks_kernel = false, marks_jit = false,
             marks_all = false;
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "The format to write: folded", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to this file, not to stdout",
         "OUT"},
        {"weight", 0, 0, G_OPTION_ARG_FILENAME, &weight,
         "Count samples, or sum their value: auto, samples or value", "WEIGHT"},
        {"pid", 0, 0, G_OPTION_ARG_NONE, &has_pid, "Add the process id to thread names", NULL},
        {"tid", 0, 0, G_OPTION_ARG_NONE, &has_tid, "Add the process and thread ids", NULL},
        {"kernel", 0, 0, G_OPTION_ARG_NONE, &marks_kernel, "Add _[k] to kernel functions", NULL},
        {"jit", 0, 0, G_OPTION_ARG_NONE, &marks_jit, "Add _[j] to generated code", NULL},
        {"all", 0, 0, G_OPTION_ARG_NONE, &marks_all, "Both --kernel and --jit", NULL},
        G_OPTION_ENTRY_NULL,
    };
    static const char *const weighings[] = {
        [WEIGH_AUTOMATICALLY] = "auto", [WEIGH_SAMPLES] = "samples", [WEIGH_VALUE] = "value", NULL};
    auto_operands operands = {0};
    g_autoptr(GError) error = NULL;
    auto_input input;
    input_init(&input);
    int weighing = 0;
    if (!cli_parse(&export_command, argv, TABLES(options, INPUT_OPTIONS(input)), &operands,
                   &error) ||
        !check_format(format, &error) ||
        !cli_choose("--weight", weight, weighings, &weighing, &error) ||
        !input_finish(&input, &operands, &error))
        return cli_misused(&export_command, error);

    struct calltree_options folding = {
        .weighing = (enum weighing)weighing,
        .thread_label = has_tid ? LABEL_NAME_PID_TID : (has_pid ? LABEL_NAME_PID : LABEL_NAME),
        .suffixes = {[NODE_KERNEL] = marks_kernel || marks_all ? "_[k]" : NULL,
                     [NODE_GENERATED] = marks_jit || marks_all ? "_[j]" : NULL},
    };
    return export(&input, output ? output : "-", &folding, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command export_command = {
    .name = "export",
    .operands = "-f FORMAT [FILE]",
    .summary = "Write a recording in another tool's format",
    .examples = "Examples:\n"
                "  wick export -f folded > stacks.folded\n"
                "  wick export -f folded --tid --kernel test.wick\n",
    .run = run,
};
