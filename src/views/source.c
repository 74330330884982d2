#include "views/source.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "views/source_text.h"
#include "views/text.h"

struct line_key {
    u32 file, line;
};

struct line_weight {
    struct line_key key;
    u64 self, total;
    u32 last_stack;
};

struct tally {
    const struct profile *profile;
    bool *is_wanted; /* for each frame */
    struct intern keys;
    GArray *lines;
    bool has_function;
};

static void add_stack(struct tally *tally, u32 leaf, u64 weight)
{
    const struct profile *profile = tally->profile;
    bool is_innermost = true;
    for (u32 stack = profile_is_wait(profile, leaf) ? profile_stack(profile, leaf)->caller : leaf;
         stack; stack = profile_stack(profile, stack)->caller) {
        for (u32 id = profile_frame_of(profile, profile_stack(profile, stack)->location); id;
             id = profile_frame(profile, id)->inlined_into, is_innermost = false) {
            struct line_key key = {profile_frame(profile, id)->file,
                                   profile_frame(profile, id)->line};
            tally->has_function |= tally->is_wanted[id];
            if (!tally->is_wanted[id] || !key.file)
                continue;
            u32 index = intern_add(&tally->keys, key) - 1;
            g_array_set_size(tally->lines, tally->keys.count - 1);
            struct line_weight *line = &g_array_index(tally->lines, struct line_weight, index);
            if (line->last_stack != leaf)
                *line = (struct line_weight){key, line->self + (is_innermost ? weight : 0),
                                             line->total + weight, leaf};
        }
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_key *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static bool is_newer_than(const char *path, const struct profile *profile)
{
    struct stat status;
    return profile->facts.start_time && stat(path, &status) == 0 &&
           nanoseconds_of(status.st_mtim) > profile->facts.start_time;
}

static void put_lines(FILE *out, const struct profile *profile, const GArray *lines, u64 whole,
                      const struct report_options *options)
{
    put_inked(out, options->has_colour, INK_HEADING, "%7s  %7s  %6s\n", "self", "total", "line");
    owned(source_text) source = nullptr;
    for (guint i = 0, file = 0; i < lines->len; i++) {
        const struct line_weight *line = &g_array_index(lines, struct line_weight, i);
        if (line->key.file != file) {
            const char *path = profile_string(profile, file = line->key.file);
            g_clear_pointer(&source, source_text_free);
            source = source_text_open(path);
            report_put_name(out, path, 0, options);
            if (is_newer_than(path, profile))
                report_put_line(out, "(changed since the recording: its lines may have moved)",
                                options);
        }
        report_put_percent(out, line->self, whole, options);
        report_put_percent(out, line->total, whole, options);
        g_autofree char *text = source_text_line(source, line->key.line);
        g_autofree char *rest =
            g_strdup_printf("%6u%s%s", line->key.line, text && *text ? "  " : "", text ? text : "");
        put_clipped(out, rest, options->width - MIN(options->width, 2UL * PERCENT_WIDTH),
                    put_plain);
        putc('\n', out);
    }
}

bool source_write(FILE *out, const struct profile *profile, const char *function,
                  const struct report_options *options, GError **error)
{
    g_autofree bool *is_wanted = g_new0(bool, profile->frames.count);
    for (u32 id = 1; id < profile->frames.count; id++)
        is_wanted[id] =
            name_is_function(profile_string(profile, profile_frame(profile, id)->name), function);
    g_autofree u64 *weights = profile_weigh_stacks(profile);
    u64 whole = 0;
    for (u32 id = 0; id < profile->stacks.count; id++)
        whole += weights[id];

    g_autoptr(GArray) lines = g_array_new(false, true, sizeof(struct line_weight));
    struct tally tally = {.profile = profile, .is_wanted = is_wanted, .lines = lines};
    intern_init(&tally.keys, sizeof(struct line_key));
    for (u32 id = 1; id < profile->stacks.count; id++)
        if (weights[id])
            add_stack(&tally, id, weights[id]);
    intern_clear(&tally.keys);
    if (!tally.has_function)
        return fail(error, "no sample has a function %s", function);
    if (!lines->len)
        return fail(error, "%s has no source lines: build it with -g, or install its debug file",
                    function);
    g_array_sort(lines, compare_lines);
    put_lines(out, profile, lines, whole, options);
    return true;
}
