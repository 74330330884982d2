#include "cli/input.h"
#include "cli/picture.h"
#include "cli/recorder.h"
#include "sinks/output.h"
#include "views/page/page.h"
#include "views/summary.h"
#include "views/svg/flames.h"

#define DEFAULT_GRAPH "flame.html"

struct request {
    struct picture picture;
    gboolean is_in_time, is_in_order, with_source;
};

static void request_clear(struct request *request)
{
    picture_clear(&request->picture);
}

static void write_image(FILE *out, struct profile *profile, const struct quality *quality,
                        const struct request *request, const char *title)
{
    bool is_chart = request->is_in_time || request->is_in_order;
    struct drawing_options options = request->picture.drawing;
    options.title = title;
    struct calltree_options shape = {
        .weighing = is_chart ? WEIGH_VALUE : WEIGH_AUTOMATICALLY,
        .thread_label = is_chart ? LABEL_NAME_PID_TID : LABEL_NAME,
        .is_reversed = request->picture.is_reversed,
        .keeps_leaves = is_chart,
        .min_share = is_chart || request->picture.is_reversed ? 0 : options.min_width};
    owned(calltree) tree = calltree_new(profile, &shape);
    owned(drawing) drawing = (is_chart ? draw_chart : draw_graph)(tree, &options);
    g_autofree char *headline = summary_headline(profile, quality);
    drawing->headline = headline;
    drawing_write(out, drawing);
}

static bool draw(struct profile *profile, const struct request *request, GError **error)
{
    const struct picture *picture = &request->picture;
    if (request->is_in_time && profile->is_aggregate)
        return fail(error, "--chart needs a recording, because folded stacks have no times: "
                           "--flamechart draws them in the order of their lines");
    owned(output) output = output_open_view(picture->path, error);
    if (!output)
        return false;
    bool is_chart = request->is_in_time || request->is_in_order;
    const char *title = profile->facts.command ? profile_string(profile, profile->facts.command)
                        : is_chart             ? "Flame chart"
                                               : "Flame graph";
    title = picture->drawing.title ? picture->drawing.title : title;
    owned(quality) quality = quality_of(profile);
    if (picture_is_page(picture))
        page_write(output_stream(output), profile, quality,
                   &(struct page_options){title, picture->drawing.subtitle,
                                          picture->drawing.count_name, request->with_source,
                                          is_chart, picture->drawing.is_inverted,
                                          picture->is_reversed});
    else
        write_image(output_stream(output), profile, quality, request, title);
    if (!output_finish(output, error))
        return false;
    picture_show(picture);
    return true;
}

static int draw_target(const struct target *target, const struct input *input,
                       const struct request *request)
{
    const char *path = request->picture.path;
    g_autoptr(GError) error = nullptr;
    if (!output_check(path, &error))
        return cli_fail(error, target_failure(target));
    auto_recorded recorded = record_target(target, &(struct record_plan){DEFAULT_RECORDING, path});
    bool is_drawn = recorded.profile && input_filter(input, recorded.profile, &error) &&
                    draw(recorded.profile, request, &error);
    if (error)
        cli_fail(error, recorded.failure);
    if (is_drawn && !target->is_quiet)
        cli_say("wrote %s%s", path, recorded.is_written ? " and " DEFAULT_RECORDING : "");
    int status = recorded_finish(&recorded, target);
    return error ? recorded.failure : status;
}

static int draw_file(const struct input *input, const struct request *request, bool is_quiet)
{
    g_autoptr(GError) error = nullptr;
    owned(profile) profile = input_load(input, &error);
    if (!profile || !draw(profile, request, &error))
        return cli_fail(error, STATUS_FAILURE);
    if (!is_quiet && !g_str_equal(request->picture.path, "-"))
        cli_say("wrote %s%s", request->picture.path,
                profile->samples->len ? "" : ", which has no samples");
    return EXIT_SUCCESS;
}

/* flamegraph.pl's users send stdout to the file that they want. */
static bool is_stdout_a_graph(void)
{
    g_autofree char *path = g_file_read_link("/proc/self/fd/1", nullptr);
    return path && g_str_has_suffix(path, ".svg");
}

static bool check_request(struct request *request, GError **error)
{
    struct picture *picture = &request->picture;
    if (!picture->path)
        picture->path = g_strdup(is_stdout_a_graph() ? "-" : DEFAULT_GRAPH);
    if (request->with_source && !picture_is_page(picture))
        return fail(error, "--with-source is for a page, whose name ends in .html");
    if (picture->is_reversed && (request->is_in_time || request->is_in_order))
        return fail(error, "--reverse merges stacks, and a chart does not");
    return picture_finish(picture, error);
}

static int run(char **argv)
{
    __attribute__((cleanup(request_clear))) struct request request = {};
    const GOptionEntry options[] = {
        {"chart", 0, 0, G_OPTION_ARG_NONE, &request.is_in_time,
         "Order by time, with a track for each thread", nullptr},
        {"flamechart", 0, 0, G_OPTION_ARG_NONE, &request.is_in_order,
         "The same, but it also takes folded stacks, in their order", nullptr},
        {"with-source", 0, 0, G_OPTION_ARG_NONE, &request.with_source,
         "Put the text of sampled source lines into the page", nullptr},
        G_OPTION_ENTRY_NULL,
    };
    struct picture *picture = &request.picture;
    picture_init(picture, "Write this .html or .svg file (" DEFAULT_GRAPH ")");
    auto_target target;
    target_init(&target);
    auto_input input;
    input_init(&input);
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    if (!cli_parse(&flame_command, argv,
                   TABLES(picture->options, options, FILTER_OPTIONS_BUT_EVENT(input.filters),
                          target.options),
                   &operands, &error) ||
        !check_request(&request, &error))
        return cli_misused(&flame_command, error);

    if (target_is_given(&target, &operands))
        return target_finish(&target, &operands, &error) && filters_finish(&input.filters, &error)
                   ? draw_target(&target, &input, &request)
                   : cli_misused(&flame_command, error);
    if (!input_finish(&input, &operands, &error))
        return cli_misused(&flame_command, error);
    static char *only_stdin[] = {"-", nullptr};
    if (!operands.words[0] && input_is_on_stdin())
        input.paths = only_stdin;
    input.keeps_events = picture_is_page(picture);
    input.debug_directories = g_steal_pointer(&target.debug_directories);
    input.filters.filter.event = g_steal_pointer(&target.event);
    return draw_file(&input, &request, target.is_quiet);
}

const struct cli_command flame_command = {
    .name = "flame",
    .operands = "[FILE... | " TARGET_OPERANDS "]",
    .summary = "Draw a flame graph of a target, a recording or folded stacks",
    .examples = "Examples:\n"
                "  wick flame -- ./server --port 80\n"
                "  wick flame --chart -e wall -p 4242 -d 30 --open\n"
                "  wick flame profile.wick --focus parse -o flame.svg\n"
                "  wick flame --title Startup -o flame.svg < stacks.folded\n",
    .run = run,
};
