#include "base/inert.h"
#include "cli/input.h"
#include "cli/picture.h"
#include "profile/guesses.h"
#include "profile/merge.h"
#include "sinks/output.h"
#include "views/changes.h"
#include "views/svg/flames.h"

#define NO_LIMIT G_MAXDOUBLE

struct request {
    struct picture picture;
    gboolean is_absolute;
    double limit;
    struct report_options table;
};

static void request_clear(struct request *request)
{
    picture_clear(&request->picture);
}

static bool check_request(struct request *request, const struct operands *operands, GError **error)
{
    if (operands->after_dashes || !operands->words[0] || g_strv_length(operands->words) > 2)
        return fail(error, "it takes two files: the profile before, and the one after");
    if (g_str_equal(operands->words[0], "-") && g_strcmp0(operands->words[1], "-") == 0)
        return fail(error, "only one of the two can be stdin");
    if (request->picture.is_reversed && (!request->picture.path || request->limit != NO_LIMIT))
        return fail(error,
                    "--reverse is for a graph, with -o, and not for a table or --fail-above");
    if (!(request->limit >= 0))
        return fail(error, "--fail-above takes a percentage of 0 or more");
    return cli_check_min_percent(request->table.min_percent, error) &&
           picture_finish(&request->picture, error);
}

static const char *event_of(const struct profile *profile)
{
    return profile_string(profile, profile_main_event(profile)->name);
}

static struct profile *load(struct input *input, const char *path, GError **error)
{
    input->paths = (char *[]){(char *)path, nullptr};
    owned(profile) profile = input_load(input, error);
    input->paths = nullptr;
    if (profile && !profile->samples->len)
        fail(error, "%s has no samples%s, so there is nothing to compare", path,
             filter_is_set(&input->filters.filter) ? " that pass the filters" : "");
    return *error ? nullptr : g_steal_pointer(&profile);
}

/*
 * Text has a frame for each thread, and is compared with whichever of a recording's weights it
 * holds.
 */
static struct calltree *make_tree(struct profile *profile, const struct profile *other,
                                  const struct request *request)
{
    bool is_other_of_samples = other->is_aggregate && !profile_guess_quantum(other);
    bool is_other_text =
        other->is_aggregate && other->threads.count == 1 && !profile_sample(other, 0)->count;
    struct calltree_options options = {
        .weighing = is_other_of_samples ? WEIGH_SAMPLES : WEIGH_VALUE,
        .thread_label = is_other_text && !profile->is_aggregate ? LABEL_NAME : LABEL_NONE,
        .is_reversed = request->picture.is_reversed};
    return calltree_new(profile, &options);
}

static bool write_difference(const struct difference *difference, const struct request *request,
                             char **paths, GError **error)
{
    const struct picture *picture = &request->picture;
    owned(output) output = output_open_view(picture->path ? picture->path : "-", error);
    if (!output)
        return false;
    if (!picture->path) {
        changes_write(output_stream(output), difference, &request->table);
        return output_finish(output, error);
    }
    g_autofree char *names = g_strdup_printf("From %s to %s", paths[0], paths[1]),
                    *title = make_inert(names);
    g_autofree char *headline = changes_headline(difference);
    struct drawing_options options = picture->drawing;
    options.title = options.title ? options.title : title;
    owned(drawing) drawing = draw_difference(difference, &options);
    drawing->headline = headline;
    (picture_is_page(picture) ? drawing_write_html : drawing_write)(output_stream(output), drawing);
    if (!output_finish(output, error))
        return false;
    if (!g_str_equal(picture->path, "-"))
        cli_say("wrote %s", picture->path);
    picture_show(picture);
    return true;
}

static double growth_of(const struct difference *difference, struct change_of_weight change)
{
    return difference_is_noise(difference, change) ? 0 : difference_percent(difference, change);
}

/* Of functions that have grown alike, the one that did the work itself is named. */
static bool check_growth(const struct difference *difference, double limit, GError **error)
{
    g_autoptr(GArray) functions = difference_functions(difference);
    g_array_append_vals(functions, difference->nodes->data, 1);
    for (guint i = 0; i < functions->len; i++) {
        const struct changed_node *function = &g_array_index(functions, struct changed_node, i);
        double growth =
            MAX(growth_of(difference, function->self), growth_of(difference, function->total));
        if (growth > limit)
            return fail(error, "%s has grown by %.2f%% of the whole, which is above %g%%",
                        changed_name(function), growth, limit);
    }
    return true;
}

/* nullptr if there are no samples of this event. */
static struct profile *take_column(const struct profile *both, const char *event)
{
    owned(profile) column = profile_new();
    owned(merger) merger = merger_new(column, both);
    column->is_aggregate = column->hides_cuts = true;
    column->weight_scale = both->weight_scale;
    for (guint i = 0; i < both->samples->len; i++) {
        const struct sample *sample = profile_sample(both, i);
        if (g_str_equal(profile_string(both, profile_event(both, sample->event)->name), event))
            merger_add(merger, *sample, 0);
    }
    return column->samples->len ? g_steal_pointer(&column) : nullptr;
}

static bool compare(struct profile *first, struct profile *second, char **paths,
                    const struct request *request, GError **error)
{
    if (!first->is_aggregate && !second->is_aggregate && !profiles_reconcile(first, second))
        return fail(error, "%s is of %s and %s is of %s, which cannot be compared", paths[0],
                    event_of(first), paths[1], event_of(second));
    owned(calltree) before = make_tree(first, second, request);
    owned(calltree) after = make_tree(second, first, request);
    if (!before->nodes->total || !after->nodes->total)
        return fail(error, "%s has only counts of zero", paths[before->nodes->total > 0]);
    owned(difference) difference = difference_new(before, after, request->is_absolute);
    return write_difference(difference, request, paths, error) &&
           (request->limit == NO_LIMIT || check_growth(difference, request->limit, error));
}

static bool compare_files(struct input *input, char **paths, const struct request *request,
                          GError **error)
{
    owned(profile) first = load(input, paths[0], error);
    owned(profile) second = first ? load(input, paths[1], error) : nullptr;
    return second && compare(first, second, paths, request, error);
}

/* Folded stacks may have a count for each of two profiles. */
static bool compare_columns(struct input *input, char **paths, const struct request *request,
                            GError **error)
{
    input->keeps_events = true;
    owned(profile) both = load(input, paths[0], error);
    if (!both)
        return false;
    char *events[] = {"before", "after"};
    owned(profile) first = both->is_aggregate ? take_column(both, events[0]) : nullptr;
    owned(profile) second = first ? take_column(both, events[1]) : nullptr;
    if (!second)
        return fail(error, "it takes two files, unless one has folded stacks with two counts");
    return compare(first, second, events, request, error);
}

static int run(char **argv)
{
    __attribute__((cleanup(request_clear))) struct request request = {
        .limit = NO_LIMIT, .table = report_options_for_stdout()};
    const GOptionEntry options[] = {
        {"absolute", 0, 0, G_OPTION_ARG_NONE, &request.is_absolute,
         "Compare times or counts, and not shares of each profile", nullptr},
        {"fail-above", 0, 0, G_OPTION_ARG_DOUBLE, &request.limit,
         "Exit with 1 if a function grew by more than this share of the whole", "PERCENT"},
        MIN_PERCENT_OPTION(&request.table.min_percent),
        G_OPTION_ENTRY_NULL,
    };
    picture_init(&request.picture, "Draw this .html or .svg file, in place of the table");
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    auto_input input;
    input_init(&input);
    if (!cli_parse(&diff_command, argv,
                   TABLES(options, request.picture.options, INPUT_OPTIONS(input)), &operands,
                   &error) ||
        !check_request(&request, &operands, &error) || !filters_finish(&input.filters, &error))
        return cli_misused(&diff_command, error);
    char **paths = operands.words;
    return (paths[1] ? compare_files : compare_columns)(&input, paths, &request, &error)
               ? EXIT_SUCCESS
               : cli_fail(error, STATUS_FAILURE);
}

const struct cli_command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "Show what changed between two profiles",
    .examples = "Examples:\n"
                "  wick diff profile.wick.old profile.wick\n"
                "  wick diff --absolute --fail-above 5 main.wick branch.wick\n"
                "  wick diff before.folded after.folded -o diff.svg\n",
    .run = run,
};
