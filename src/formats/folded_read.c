/*
 * Lines mostly come sorted, so each starts as the one before did. Only the frames after their
 * common part are looked up.
 */
#include "formats/folded.h"

enum {
    FRACTION_SCALE = 1000000
};

struct level {
    size_t end; /* of its frame in the last line */
    u32 stack;
};

struct reader {
    struct profile *profile;
    struct intern frames; /* as they are spelled in the text */
    GArray *locations;    /* of each of those */
    GString *last;
    GArray *levels;
    u64 total;
    u64 bad_lines, first_bad_line;
};

struct count {
    u64 whole, millionths;
};

/* Takes the number off the end of the text, with the white space before it. */
static bool split_count(const char *text, size_t *length, struct count *count)
{
    size_t start = *length;
    while (start && !g_ascii_isspace(text[start - 1]))
        start--;
    *count = (struct count){0};
    const char *at = text + start, *end = text + *length;
    for (; at < end && g_ascii_isdigit(*at); at++)
        count->whole =
            count->whole < G_MAXUINT64 / 16 ? count->whole * 10 + (u64)(*at - '0') : G_MAXUINT64;
    if (at == text + start)
        return false;
    at += at < end && *at == '.';
    for (u64 unit = FRACTION_SCALE / 10; at < end && g_ascii_isdigit(*at); at++, unit /= 10)
        count->millionths += unit * (u64)(*at - '0');
    while (start && g_ascii_isspace(text[start - 1]))
        start--;
    *length = start;
    return at == end;
}

static enum module_kind take_annotation(char *name)
{
    size_t length = strlen(name);
    if (length <= 4 || strncmp(name + length - 4, "_[", 2) != 0 || name[length - 1] != ']' ||
        !strchr("kji", name[length - 2]))
        return g_str_equal(name, "[kernel]") ? MODULE_KERNEL : MODULE_FILE;
    name[length - 4] = '\0';
    return name[length - 2] == 'k'   ? MODULE_KERNEL
           : name[length - 2] == 'j' ? MODULE_GENERATED
                                     : MODULE_INLINED;
}

static u32 add_location(struct profile *profile, const char *spelling)
{
    static const char cut[] = "[truncated: ";
    g_autofree char *name = g_strdup(spelling);
    bool is_cut = g_str_has_prefix(name, cut) && g_str_has_suffix(name, "]");
    if (is_cut || g_str_equal(name, "[sleeping]") || g_str_equal(name, "[waiting for a CPU]")) {
        name[strlen(name) - 1] = '\0';
        return is_cut ? profile_add_cut(profile, name + strlen(cut))
                      : profile_add_wait(profile, name + 1);
    }
    u32 module = profile_add_module(profile, (struct module){take_annotation(name)});
    u32 location =
        profile_add_location(profile, (struct location){profile->locations.count, module, 0});
    profile_name_function(profile, location, name);
    return location;
}

static u32 find_location(struct reader *reader, const char *text, size_t length)
{
    u32 id = intern_add_string(&reader->frames, text, length);
    if (id == reader->locations->len) {
        u32 location = add_location(reader->profile, intern_string(&reader->frames, id));
        g_array_append_val(reader->locations, location);
    }
    return g_array_index(reader->locations, u32, id);
}

static size_t common_length(const char *one, const char *other, size_t limit)
{
    size_t same = 0;
    for (u64 a, b; same + sizeof a <= limit; same += sizeof a) {
        memcpy(&a, one + same, sizeof a);
        memcpy(&b, other + same, sizeof b);
        if (a != b)
            return same + (size_t)__builtin_ctzll(a ^ b) / 8;
    }
    while (same < limit && one[same] == other[same])
        same++;
    return same;
}

/* The text has a separator after its last frame too. */
static u32 find_stack(struct reader *reader, const char *text, size_t length)
{
    size_t same = common_length(text, reader->last->str, MIN(length, reader->last->len));
    GArray *levels = reader->levels;
    guint depth = levels->len;
    while (depth > 1 && g_array_index(levels, struct level, depth - 1).end > same)
        depth--;
    struct level level = g_array_index(levels, struct level, depth - 1);
    g_array_set_size(levels,
                     depth + (guint)(length - level.end)); /* no frame is shorter than a byte */
    while (level.end < length) {
        const char *frame = text + level.end;
        size_t size = (size_t)((const char *)rawmemchr(frame, ';') - frame);
        if (size)
            level.stack = profile_add_stack(
                reader->profile, (struct stack){level.stack, find_location(reader, frame, size)});
        level.end += size + 1;
        g_array_index(levels, struct level, depth++) = level;
    }
    levels->len = depth;
    g_string_append_len(g_string_truncate(reader->last, same), text + same,
                        (gssize)(length - same));
    return level.stack;
}

static bool weigh(struct reader *reader, struct count count, u64 *weight, GError **error)
{
    struct profile *profile = reader->profile;
    bool overflows = false;
    if (count.millionths && profile->weight_scale == 1) {
        profile->weight_scale = FRACTION_SCALE;
        overflows = __builtin_mul_overflow(reader->total, FRACTION_SCALE, &reader->total);
        for (guint i = 0; i < profile->samples->len; i++)
            g_array_index(profile->samples, struct sample, i).weight *= FRACTION_SCALE;
    }
    overflows |= __builtin_mul_overflow(count.whole, profile->weight_scale, weight) ||
                 __builtin_add_overflow(*weight, count.millionths, weight) ||
                 __builtin_add_overflow(reader->total, *weight, &reader->total);
    return (!overflows && reader->total <= G_MAXINT64) ||
           fail(error, "the counts add up to more than %llu", G_MAXINT64 / profile->weight_scale);
}

static bool read_line(struct reader *reader, struct text_line line, GError **error)
{
    struct count count;
    if (!line.length || (line.text[0] == '#' && !memchr(line.text, ';', line.length)))
        return true;
    if (!split_count(line.text, &line.length, &count)) {
        reader->first_bad_line = reader->bad_lines++ ? reader->first_bad_line : line.number;
        return true;
    }
    struct sample sample = {.event = 1};
    if (!weigh(reader, count, &sample.weight, error))
        return false;
    if (line.length)
        line.text[line.length++] = ';';
    sample.stack = find_stack(reader, line.text, line.length);
    g_array_append_val(reader->profile->samples, sample);
    return true;
}

static const char *leaf_name(const struct profile *profile, const struct sample *sample)
{
    u32 frame = profile_frame_of(profile, profile_stack(profile, sample->stack)->location);
    return profile_string(profile, profile_frame(profile, frame)->name);
}

/* Two counts on every line are those of two profiles. The first has been taken for part of a name.
 */
static bool has_two_columns(const struct profile *profile)
{
    struct count count;
    for (guint i = 0; i < profile->samples->len; i++) {
        const char *name = leaf_name(profile, profile_sample(profile, i));
        size_t length = strlen(name);
        if (!split_count(name, &length, &count) || !length)
            return false;
    }
    return profile->samples->len > 1;
}

static bool check_form(const struct reader *reader, GError **error)
{
    struct profile *profile = reader->profile;
    if (reader->bad_lines &&
        reader->bad_lines >= profile->samples->len + (profile->samples->len == 1))
        return fail(
            error, "not a wick recording, and not folded stacks: line %llu does not end in a count",
            reader->first_bad_line);
    if (has_two_columns(profile))
        return fail(error, "every line has two counts, as for a differential graph: give the two "
                           "profiles to 'wick diff'");
    if (reader->bad_lines) {
        g_autofree char *note = g_strdup_printf(
            "line %llu does not end in a count, and was skipped (lines skipped in all: %llu)",
            reader->first_bad_line, reader->bad_lines);
        profile_add_note(profile, note);
    }
    return true;
}

struct profile *folded_read(struct text_lines *lines, GError **error)
{
    owned(profile) profile = profile_new();
    profile->is_aggregate = profile->facts.is_finished = true;
    u32 samples = profile_add_string(profile, "samples");
    profile_add_event(profile, (struct event){samples, samples});

    g_autoptr(GArray) locations = g_array_set_size(g_array_new(false, true, sizeof(u32)), 1);
    g_autoptr(GArray) levels =
        g_array_append_vals(g_array_new(false, false, sizeof(struct level)), &(struct level){0}, 1);
    g_autoptr(GString) last = g_string_new(NULL);
    struct reader reader = {profile, .locations = locations, .last = last, .levels = levels};
    intern_init_strings(&reader.frames);
    g_autoptr(GError) failure = NULL;
    for (struct text_line line; !failure && text_lines_next(lines, &line, &failure);)
        read_line(&reader, line, &failure);
    intern_clear(&reader.frames);
    if (!failure && check_form(&reader, &failure))
        return g_steal_pointer(&profile);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
