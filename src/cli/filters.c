#include "cli/filters.h"

#include "base/clock.h"

void filters_init(struct filters *filters)
{
    struct filter *filter = &filters->filter;
    *filters = (struct filters){
        .options = {
            {"event", 'e', 0, G_OPTION_ARG_FILENAME, &filter->event, "Show this event (the first)",
             "NAME"},
            {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->threads,
             "Keep the threads with this id or name, which may be a glob", "THREAD"},
            {"process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->processes,
             "Keep the processes with this id or name", "PROCESS"},
            {"time", 0, 0, G_OPTION_ARG_FILENAME, &filters->time,
             "Keep these seconds from the start; either may be left out", "FROM..TO"},
            {"focus", 0, 0, G_OPTION_ARG_FILENAME, &filters->focus,
             "Keep the stacks that have a matching frame", "REGEX"},
            {"ignore", 0, 0, G_OPTION_ARG_FILENAME, &filters->ignore,
             "Drop the stacks that have a matching frame", "REGEX"},
        }};
}

void filters_clear(struct filters *filters)
{
    filter_clear(&filters->filter);
    g_free(filters->focus);
    g_free(filters->ignore);
    g_free(filters->time);
}

static bool compile(const char *option, const char *pattern, GRegex **regex, GError **error)
{
    if (!pattern)
        return true;
    *regex = g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, error);
    g_prefix_error(error, "%s: ", option);
    return *regex;
}

/* An empty text leaves `time` as it is. */
static bool parse_seconds(const char *text, u64 *time)
{
    char *end = nullptr;
    double seconds = g_ascii_strtod(text, &end);
    if (*end || !(seconds >= 0 && seconds < 1e10))
        return false;
    *time = *text ? (u64)(seconds * SECOND + 0.5) : *time; /* NOLINT(*incorrect-roundings) */
    return true;
}

static bool parse_time(const char *text, struct span *time, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    *time = (struct span){0, G_MAXUINT64};
    if (g_strv_length(ends) != 2 || !parse_seconds(ends[0], &time->start) ||
        !parse_seconds(ends[1], &time->end))
        return fail(error, "--time takes seconds from the start, as in 1.5..3, ..3 or 1.5..");
    return time->start < time->end || fail(error, "--time %s must end after it starts", text);
}

bool filters_finish(struct filters *filters, GError **error)
{
    struct filter *filter = &filters->filter;
    return compile("--focus", filters->focus, &filter->focus, error) &&
           compile("--ignore", filters->ignore, &filter->ignore, error) &&
           (!filters->time || parse_time(filters->time, &filter->time, error));
}
