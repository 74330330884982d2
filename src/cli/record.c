#include "base/clock.h"
#include "cli/input.h"
#include "cli/recorder.h"
#include "views/text.h"

constexpr u64 PUSH_PERIOD = 15 * SECOND;

struct request {
    char *output;
    double rotation;
    int keep;
    struct push_options push;
};

static void request_clear(struct request *request)
{
    g_free(request->output);
    g_free(request->push.url);
    g_free(request->push.tenant);
    g_strfreev(request->push.labels);
}

static bool check_request(const struct request *request, GError **error)
{
    if (request->rotation != G_MAXDOUBLE && !(request->rotation >= 0.1 && request->rotation <= 1e7))
        return fail(error, "--rotate takes from 0.1 to 10,000,000 seconds");
    if (request->keep != G_MAXINT && (request->keep < 1 || request->rotation == G_MAXDOUBLE))
        return fail(error, "--keep takes a count of files, and goes with --rotate");
    if (request->rotation != G_MAXDOUBLE && g_strcmp0(request->output, "-") == 0)
        return fail(error, "--rotate writes files, and not to stdout");
    if (request->push.url && request->rotation != G_MAXDOUBLE && request->rotation > 1800)
        return fail(
            error, "Pyroscope refuses old data: with --push, --rotate takes at most 1,800 seconds");
    return request->push.url || (!request->push.tenant && !request->push.labels) ||
           fail(error, "--label and --tenant go with --push");
}

/* Says whether all arrived. */
static bool finish_pushing(struct pusher *pusher, bool is_quiet)
{
    struct push_counts counts = pusher_finish(pusher);
    for (char *news; (news = pusher_take_news(pusher)); g_free(news))
        cli_say("%s", news);
    if (counts.dropped)
        cli_say("pushed %s samples, and could not push %s", format_count(counts.sent).text,
                format_count(counts.dropped).text);
    else if (!is_quiet)
        cli_say("pushed %s sample%s", format_count(counts.sent).text, plural(counts.sent));
    return !counts.dropped;
}

static int record(const struct target *target, const struct request *request, struct pusher *pusher)
{
    bool rotates = request->rotation != G_MAXDOUBLE;
    const char *path = request->output      ? request->output
                       : pusher && !rotates ? nullptr
                                            : DEFAULT_RECORDING;
    struct period_options periods = {rotates ? (u64)(request->rotation * SECOND) : PUSH_PERIOD,
                                     rotates ? path : nullptr,
                                     request->keep == G_MAXINT ? 0 : (u32)request->keep, pusher};
    auto_recorded recorded = record_target(
        target, &(struct record_plan){rotates ? nullptr : path,
                                      .periods = rotates || pusher ? &periods : nullptr});
    if (recorded.is_written && !target->is_quiet && path && !g_str_equal(path, "-"))
        cli_say(rotates ? "wrote files like %s, each with its time in its name" : "wrote %s", path);
    /* Where there is no file, what was not pushed is lost. */
    if (pusher && recorded.profile && !finish_pushing(pusher, target->is_quiet) && !path)
        recorded.is_written = false;
    return recorded_finish(&recorded, target);
}

static int run(char **argv)
{
    __attribute__((cleanup(request_clear))) struct request request = {.rotation = G_MAXDOUBLE,
                                                                      G_MAXINT};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
         "Write to this file, or to stdout for - (" DEFAULT_RECORDING ")", "FILE"},
        {"rotate", 0, 0, G_OPTION_ARG_DOUBLE, &request.rotation,
         "Begin a new file this often, with the time in its name", "SECONDS"},
        {"keep", 0, 0, G_OPTION_ARG_INT, &request.keep, "Delete all but this many of those files",
         "COUNT"},
        {"push", 0, 0, G_OPTION_ARG_FILENAME, &request.push.url,
         "Send each period to this Grafana Pyroscope", "URL"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.push.labels,
         "Add a label to what is pushed", "NAME=VALUE"},
        {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &request.push.tenant, "Push as this tenant", "ID"},
        G_OPTION_ENTRY_NULL,
    };
    auto_target target;
    target_init(&target);
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    owned(pusher) pusher = nullptr;
    if (!cli_parse(&record_command, argv, TABLES(options, target.options), &operands, &error) ||
        !target_finish(&target, &operands, &error) || !check_request(&request, &error) ||
        (request.push.url && !(pusher = pusher_new(&request.push, &error))))
        return cli_misused(&record_command, error);
    return record(&target, &request, pusher);
}

const struct cli_command record_command = {
    .name = "record",
    .operands = TARGET_OPERANDS,
    .summary = "Record the call stacks of a command, of processes or of the whole machine",
    .examples = "Examples:\n"
                "  wick record -- make -j8\n"
                "  wick record -e wall -p 4242 -d 30\n"
                "  sudo wick record -a -F 19 --rotate 600 --keep 144\n"
                "  sudo wick record -F 5000 --user $USER -o test.wick -- ./test\n",
    .run = run,
};
