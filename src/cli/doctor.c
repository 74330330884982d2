/* Engines and counters are tried for real, on a process of wick's own that does nothing. */
#include "base/helper.h"
#include "cli/target.h"
#include "engines/access.h"
#include "engines/engine.h"
#include "sinks/output.h"
#include "views/checkup.h"

static void wait_for_end(int socket, const void *)
{
    while (read(socket, &(char){}, 1) > 0)
        continue;
}

static struct trial try_engine(const struct engine_kind *kind, const struct selection *selection,
                               const struct trigger *trigger, struct pipeline *pipeline)
{
    struct engine_options options = {selection, trigger, .starts_paused = true};
    g_autoptr(GError) error = nullptr;
    owned(engine) engine = engine_new(kind, &options, pipeline, &error);
    return (struct trial){kind->name, engine ? nullptr : g_intern_string(error->message),
                          engine && engine->has_kernel_frames};
}

static bool examine(struct checkup *checkup, GError **error)
{
    struct helper subject = {};
    if (!helper_start(&subject, "wick-subject", wait_for_end, nullptr, error))
        return false;
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    struct selection selection = {SELECT_COMMAND, g_array_append_val(pids, subject.pid)};
    owned(profile) profile = profile_new();
    owned(pipeline) pipeline =
        pipeline_new(profile, &(struct pipeline_options){.max_depth = DEFAULT_DEPTH});
    for (size_t i = 0; i < G_N_ELEMENTS(checkup->engines); i++)
        checkup->engines[i] = try_engine(engine_kinds[i], &selection, triggers, pipeline);
    const struct trigger *counter = triggers;
    while (counter->type != PERF_TYPE_HARDWARE)
        counter++;
    checkup->counters = try_engine(&perf_engine, &selection, counter, pipeline);
    checkup->access = access_read();
    checkup->sees_kernel_names = !locator_is_kernel_hidden(pipeline_locator(pipeline));
    helper_stop(&subject);
    return true;
}

static int run(char **argv)
{
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    if (cli_parse(&doctor_command, argv, TABLES(nullptr), &operands, &error) &&
        (operands.words[0] || operands.after_dashes))
        fail(&error, "it takes no operands");
    if (error)
        return cli_misused(&doctor_command, error);

    struct checkup checkup;
    owned(output) output = examine(&checkup, &error) ? output_open_view("-", &error) : nullptr;
    if (output)
        checkup_write(output_stream(output), &checkup);
    if (!output || !output_finish(output, &error))
        return cli_fail(error, STATUS_FAILURE);
    return checkup_best_engine(&checkup) ? EXIT_SUCCESS : STATUS_FAILURE;
}

const struct cli_command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what works for this user here, and how to mend what does not",
    .examples = "Examples:\n"
                "  wick doctor\n",
    .run = run,
};
