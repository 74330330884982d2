#include "cli/input.h"
#include "cli/recorder.h"

static int run(char **argv)
{
    g_autofree char *output = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to this file, or to stdout for - (" DEFAULT_RECORDING ")", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    auto_target target;
    target_init(&target);
    auto_operands operands = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&record_command, argv, TABLES(options, target.options), &operands, &error) ||
        !target_finish(&target, &operands, &error))
        return cli_misused(&record_command, error);

    const char *path = output ? output : DEFAULT_RECORDING;
    auto_recorded recorded = record_target(&target, &(struct record_plan){path});
    if (recorded.is_written && !target.is_quiet && !g_str_equal(path, "-"))
        cli_say("wrote %s", path);
    return recorded_finish(&recorded, &target);
}

const struct cli_command record_command = {
    .name = "record",
    .operands = TARGET_OPERANDS,
    .summary = "Record the call stacks of a command, of processes or of the whole machine",
    .examples = "Examples:\n"
                "  wick record -- make -j8\n"
                "  wick record -e wall -p 4242 -d 30\n"
                "  sudo wick record -a -d 10\n"
                "  sudo wick record -F 5000 --user $USER -o test.wick -- ./test\n",
    .run = run,
};
