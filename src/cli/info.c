#include "views/info.h"
#include "cli/input.h"
#include "sinks/output.h"

static bool describe(const struct input *input, bool as_json, GError **error)
{
    owned(profile) profile = input_load(input, error);
    owned(output) output = profile ? output_open_view("-", error) : nullptr;
    if (!output)
        return false;
    FILE *out = output_stream(output);
    owned(quality) quality = quality_of(profile);
    (as_json ? info_write_json : info_write)(out, profile, quality);
    return output_finish(output, error);
}

static int run(char **argv)
{
    gboolean as_json = false;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Write one JSON object", nullptr},
        G_OPTION_ENTRY_NULL,
    };
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    auto_input input;
    input_init(&input);
    input.keeps_events = true;
    if (!cli_parse(&info_command, argv, TABLES(options, INPUT_OPTIONS(input)), &operands, &error) ||
        !input_finish(&input, &operands, &error))
        return cli_misused(&info_command, error);
    return describe(&input, as_json, &error) ? EXIT_SUCCESS : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command info_command = {
    .name = "info",
    .operands = "[FILE]...",
    .summary = "Say what a recording holds, and how good its stacks are",
    .examples = "Examples:\n"
                "  wick info\n"
                "  wick info --json test.wick\n",
    .run = run,
};
