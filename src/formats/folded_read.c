/*
 * Lines mostly come sorted, so each starts as the one before did. Only the frames after their
 * common part are looked up.
 */
#include "formats/folded.h"

#include <stdckdint.h>

#include "formats/foreign.h"

enum {
    LINES_IN_ORDER = 1 << 20 /* which a chart needs */
};

struct level {
    size_t end; /* of its frame in the last line */
    u32 stack;
};

struct reader {
    struct profile *profile;
    struct text_lines *lines;
    struct spellings *spellings;
    GString *last;
    GArray *levels;
    GArray *sums; /* for later lines: the index of the sample of each stack in each column */
    u64 total;
    bool has_two_columns, has_lost_order;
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
    *count = (struct count){};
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

static u32 parse_frame(struct profile *profile, char *name)
{
    enum module_kind kind = take_annotation(name);
    return foreign_add_location(profile, (struct foreign_frame){name, kind});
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
    /* No frame is shorter than a byte. */
    g_array_set_size(levels, depth + (guint)(length - level.end));
    while (level.end < length) {
        const char *frame = text + level.end;
        size_t size = (size_t)((const char *)rawmemchr(frame, ';') - frame);
        if (size)
            level.stack = profile_add_stack(
                reader->profile,
                (struct stack){level.stack, spellings_find(reader->spellings, frame, size)});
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
        overflows = ckd_mul(&reader->total, reader->total, FRACTION_SCALE);
        for (guint i = 0; i < profile->samples->len; i++)
            g_array_index(profile->samples, struct sample, i).weight *= FRACTION_SCALE;
    }
    overflows |= ckd_mul(weight, count.whole, profile->weight_scale) ||
                 ckd_add(weight, *weight, count.millionths) ||
                 ckd_add(&reader->total, reader->total, *weight);
    return (!overflows && reader->total <= G_MAXINT64) ||
           fail(error, "the counts add up to more than %llu", G_MAXINT64 / profile->weight_scale);
}

static bool is_comment(const char *text)
{
    return !*text || (*text == '#' && !strchr(text, ';'));
}

static bool add_sample(struct reader *reader, u32 stack, u32 event, struct count count,
                       GError **error)
{
    struct sample sample = {.stack = stack, .event = event};
    if (!weigh(reader, count, &sample.weight, error))
        return false;
    GArray *samples = reader->profile->samples, *sums = reader->sums;
    if (samples->len >= LINES_IN_ORDER) {
        guint place = 2 * stack + event - 1;
        u32 *index = &g_array_index(g_array_set_size(sums, MAX(sums->len, place + 1)), u32, place);
        if (*index) {
            g_array_index(samples, struct sample, *index).weight += sample.weight;
            reader->has_lost_order = true;
            return true;
        }
        *index = samples->len;
    }
    g_array_append_val(samples, sample);
    return true;
}

static bool read_line(struct reader *reader, struct text_line line, GError **error)
{
    struct count count, before = {};
    if (is_comment(line.text))
        return true;
    if (!split_count(line.text, &line.length, &count) ||
        (reader->has_two_columns && !split_count(line.text, &line.length, &before))) {
        text_lines_reject(reader->lines, line.number,
                          reader->has_two_columns ? "does not end in two counts"
                                                  : "does not end in a count");
        return true;
    }
    if (line.length)
        line.text[line.length++] = ';';
    u32 stack = find_stack(reader, line.text, line.length);
    return add_sample(reader, stack, 1, count, error) &&
           (!reader->has_two_columns || add_sample(reader, stack, 2, before, error));
}

bool folded_recognise(char **first_lines)
{
    bool has_separator = false;
    for (char **line = first_lines; *line; line++) {
        if (!is_comment(*line) && !split_count(*line, &(size_t){strlen(*line)}, &(struct count){}))
            return false;
        has_separator |= strchr(*line, ';') != nullptr;
    }
    return has_separator;
}

/* The first may be the end of a name, if it is on one line alone or is all that tells two apart. */
static bool has_two_columns(char **lines)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (struct count count, before; *lines; lines++) {
        size_t length = strlen(*lines);
        if (!is_comment(*lines) &&
            (!split_count(*lines, &length, &count) || !split_count(*lines, &length, &before) ||
             !length || !g_hash_table_add(stacks, g_strndup(*lines, length))))
            return false;
    }
    return g_hash_table_size(stacks) > 1;
}

struct profile *folded_read(struct text_lines *lines, char **first_lines, GError **error)
{
    owned(profile) profile = foreign_profile_new("folded stacks");
    profile->is_aggregate = true;
    g_autoptr(GArray) levels =
        g_array_append_vals(g_array_new(false, false, sizeof(struct level)), &(struct level){}, 1);
    g_autoptr(GArray) sums = g_array_new(false, true, sizeof(u32));
    g_autoptr(GString) last = g_string_new(nullptr);
    owned(spellings) spellings = spellings_new(profile, parse_frame);
    struct reader reader = {profile,
                            lines,
                            spellings,
                            last,
                            levels,
                            sums,
                            .has_two_columns = has_two_columns(first_lines)};
    profile_add_named_event(profile, reader.has_two_columns ? "after" : "samples", "samples");
    if (reader.has_two_columns)
        profile_add_named_event(profile, "before", "samples");
    for (struct text_line line; text_lines_next(lines, &line);)
        if (!read_line(&reader, line, error))
            return nullptr;
    if (reader.has_lost_order)
        profile_add_note(profile, "after a million lines, those of one stack were added up, which "
                                  "matters only to --flamechart");
    return g_steal_pointer(&profile);
}
