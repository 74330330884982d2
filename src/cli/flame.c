#include "cli/input.h"
#include "cli/recorder.h"
#include "sinks/output.h"
#include "views/graph.h"
#include "views/page/page.h"

#define DEFAULT_GRAPH "flame.html"

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

/* A name without an extension, such as "-", gets an SVG, as it would from flamegraph.pl. */
static bool check_name(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    return !strchr(name, '.') || has_extension(name, ".html") || has_extension(name, ".svg") ||
           fail(error, "-o %s: a graph's name ends in .html or .svg", path);
}

static bool draw(struct profile *profile, const struct quality *quality, const char *path,
                 GError **error)
{
    owned(output) output = output_open_view(path, error);
    if (!output)
        return false;
    owned(calltree) tree =
        calltree_new(profile, &(struct calltree_options){.thread_label = LABEL_NAME});
    FILE *out = output_stream(output);
    struct graph graph = {tree, quality};
    if (has_extension(path, ".html"))
        page_write(out, profile, quality, &(struct page_options){graph_title(&graph)});
    else
        graph_write_svg(out, &graph);
    return output_finish(output, error);
}

static int draw_target(const struct target *target, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!output_check(path, &error))
        return cli_fail(error, target->argv ? STATUS_LAUNCH_FAILURE : STATUS_FAILURE);
    auto_recorded recorded = record_target(target, DEFAULT_RECORDING, path);
    bool is_drawn = recorded.profile && draw(recorded.profile, recorded.quality, path, &error);
    if (error)
        cli_fail(error, recorded.failure);
    if (is_drawn && !target->is_quiet)
        cli_say("wrote %s%s", path, recorded.is_written ? " and " DEFAULT_RECORDING : "");
    int status = recorded_finish(&recorded, target);
    return error ? recorded.failure : status;
}

static int draw_file(const struct input *input, const char *path, bool is_quiet)
{
    g_autoptr(GError) error = NULL;
    owned(profile) profile = input_load(input, &error);
    if (!profile)
        return cli_fail(error, STATUS_FAILURE);
    owned(quality) quality = quality_of(profile);
    if (!draw(profile, quality, path, &error))
        return cli_fail(error, STATUS_FAILURE);
    if (!is_quiet && !g_str_equal(path, "-"))
        cli_say("wrote %s", path);
    return EXIT_SUCCESS;
}

static int run(char **argv)
{
    g_autofree char *output = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write this .html or .svg file (" DEFAULT_GRAPH ")", "OUT"},
        G_OPTION_ENTRY_NULL,
    };
    auto_target target;
    target_init(&target);
    auto_operands operands = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&flame_command, argv, options, target.options, &operands, &error))
        return cli_misused(&flame_command, error);

    const char *path = output ? output : DEFAULT_GRAPH;
    struct input input = {.debug_directories = target.debug_directories};
    if (!check_name(path, &error) ||
        !(target_is_given(&target, &operands) ? target_finish(&target, &operands, &error)
                                              : input_finish(&input, &operands, &error)))
        return cli_misused(&flame_command, error);
    return input.path ? draw_file(&input, path, target.is_quiet) : draw_target(&target, path);
}

const struct cli_command flame_command = {
    .name = "flame",
    .operands = "[FILE | " TARGET_OPERANDS "]",
    .summary = "Draw a flame graph of a target or of a recording",
    .examples = "Examples:\n"
                "  wick flame -- ./server --port 80\n"
                "  wick flame -p 4242 -d 30\n"
                "  wick flame profile.wick -o flame.svg\n",
    .run = run,
};
