#include "sinks/periods.h"

#include <glib/gstdio.h>

#include "base/clock.h"
#include "base/naming.h"
#include "profile/merge.h"
#include "profile/recording.h"
#include "sinks/output.h"

#define SUFFIX ".wick"
#define STAMP_PATTERN "-[0-9]{8}T[0-9]{6}\\.[0-9]{3}Z"
/*
 * How long a period that is over waits for its names. A reader can find any that are still missing.
 */
constexpr u64 NAMING_PATIENCE = 60 * SECOND;

struct period {
    struct profile *profile;
    struct merger *merger;
    struct output *output;
    struct recording_writer *writer;
    struct facts before; /* of the live profile, as it began */
    guint flushed;
    u64 end; /* 0 until it is over */
};

struct periods {
    const struct profile *live;
    struct period_options options;
    GPtrArray *open; /* the last is the current one */
    struct facts last;
};

static void period_free(void *pointer)
{
    struct period *period = pointer;
    merger_free(period->merger);
    g_clear_pointer(&period->writer, recording_writer_free);
    g_clear_pointer(&period->output, output_free);
    g_clear_pointer(&period->profile, profile_free);
    g_free(period);
}

struct periods *periods_new(const struct profile *live, const struct period_options *options)
{
    return g_memdup2(&(struct periods){live, *options, g_ptr_array_new_with_free_func(period_free)},
                     sizeof(struct periods));
}

void periods_free(struct periods *periods)
{
    g_ptr_array_unref(periods->open);
    g_free(periods);
}

static char *stem_of(const char *path)
{
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, SUFFIX) ? strlen(SUFFIX) : 0));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Files of earlier runs count too, so that a service which restarts does not fill the disk. */
static void remove_oldest(const struct period_options *options, const char *newest)
{
    g_autofree char *stem = stem_of(options->path), *folder = g_path_get_dirname(stem),
                    *base = g_path_get_basename(stem);
    g_autofree char *escaped = g_regex_escape_string(base, -1),
                    *pattern = g_strconcat("^", escaped, STAMP_PATTERN "\\" SUFFIX "\\z", nullptr);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, nullptr);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_regex_match_simple(pattern, name, G_REGEX_RAW, 0))
            g_ptr_array_add(paths, g_build_filename(folder, name, nullptr));
    g_ptr_array_sort(paths, compare_names);
    /* Any that sort after the newest are from before the clock was set back. */
    guint oldest = 0;
    for (guint i = 0; i < paths->len; i++)
        oldest = g_str_equal(file_name(paths->pdata[i]), file_name(newest)) ? i + 1 : oldest;
    for (guint i = 0; i + options->keep < paths->len; i++)
        g_unlink(paths->pdata[(oldest + i) % paths->len]);
}

static bool open_file(struct period *period, const struct period_options *options, GError **error)
{
    u64 start = period->profile->facts.start_time;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)(start / SECOND));
    g_autofree char *stem = stem_of(options->path),
                    *stamp = g_date_time_format(time, "%Y%m%dT%H%M%S");
    g_autofree char *path =
        g_strdup_printf("%s-%s.%03lluZ" SUFFIX, stem, stamp, start % SECOND / MILLISECOND);
    int fd = (period->output = output_open(path, OUTPUT_RECORDING, error))
                 ? output_begin(period->output, error)
                 : -1;
    if (fd < 0)
        return false;
    period->writer = recording_writer_new(fd);
    if (options->keep)
        remove_oldest(options, path);
    return true;
}

static bool begin(struct periods *periods, GError **error)
{
    const struct profile *live = periods->live;
    struct period *period = g_new(struct period, 1);
    struct profile *profile = profile_new();
    *period = (struct period){profile, merger_new(profile, live), .before = periods->last};
    g_ptr_array_add(periods->open, period);
    profile->facts.command = profile_add_string(profile, profile_string(live, live->facts.command));
    profile->facts.engine = profile_add_string(profile, profile_string(live, live->facts.engine));
    profile->facts.start_time = live->facts.start_time + period->before.duration;
    profile->facts.frequency = live->facts.frequency;
    const struct event *event = profile_event(live, 1);
    profile_add_named_event(profile, profile_string(live, event->name),
                            profile_string(live, event->unit));
    return !periods->options.path || open_file(period, &periods->options, error);
}

static void take_samples(struct periods *periods, struct period *period, guint first)
{
    const struct profile *live = periods->live;
    struct facts *facts = &period->profile->facts;
    for (guint i = first; i < live->samples->len; i++)
        merger_add(period->merger, *profile_sample(live, i), -(s64)period->before.duration);
    facts->duration = live->facts.duration - period->before.duration;
    facts->cpu_time = live->facts.cpu_time - MIN(live->facts.cpu_time, period->before.cpu_time);
    facts->lost = live->facts.lost - period->before.lost;
    periods->last = live->facts;
    /* Periods end at multiples of their length, so that they do not drift. */
    u64 length = periods->options.length;
    if (live->facts.is_finished || live->facts.duration / length > period->before.duration / length)
        period->end = MAX(live->facts.duration, 1);
}

static bool write_period(struct periods *periods, struct period *period, GError **error)
{
    const struct facts *live = &periods->live->facts;
    struct profile *profile = period->profile;
    bool is_named = merger_update_names(period->merger);
    profile->facts.is_finished = period->end && (is_named || live->is_finished ||
                                                 live->duration > period->end + NAMING_PATIENCE);
    if (period->writer && !recording_flush(period->writer, profile, period->flushed, error)) {
        g_prefix_error(error, "%s: ", output_name(period->output));
        return false;
    }
    if (!periods->options.pusher)
        g_array_set_size(profile->samples, 0);
    period->flushed = profile->samples->len;
    return true;
}

bool periods_flush(struct periods *periods, guint first, GError **error)
{
    GPtrArray *open = periods->open;
    if ((!open->len || ((struct period *)open->pdata[open->len - 1])->end) &&
        !begin(periods, error))
        return false;
    struct period *current = open->pdata[open->len - 1];
    take_samples(periods, current, first);
    for (guint i = 0; i < open->len;) {
        struct period *period = open->pdata[i];
        if (!write_period(periods, period, error))
            return false;
        if (!period->profile->facts.is_finished) {
            i++;
            continue;
        }
        if (periods->options.pusher)
            pusher_add(periods->options.pusher, g_steal_pointer(&period->profile));
        g_ptr_array_remove_index(open, i);
    }
    return true;
}

bool periods_are_closed(const struct periods *periods)
{
    return !periods->open->len;
}
