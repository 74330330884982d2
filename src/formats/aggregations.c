/*
 * DTrace ends a stack with a line that has only its count. bpftrace wraps it as a map's key:
 * "@name[KEY, " comes before the frames, ", KEY]: COUNT" after them, and a comma between two
 * stacks.
 */
#include "formats/aggregations.h"

#include "formats/foreign.h"

struct reader {
    struct profile *profile;
    struct text_lines *lines;
    struct spellings *spellings;
    GArray *frames; /* locations, the innermost first */
    GArray *keys;   /* locations, as they were printed */
    u32 map;        /* the event of the entry that is open, or 0 */
    bool is_bpftrace, has_stack;
    u64 total;
};

static bool is_count(const char *text, u64 *count)
{
    guint64 number = 0;
    bool is_number = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &number, nullptr);
    *count = number;
    return is_number;
}

/* Where "]: COUNT" starts, or nullptr. */
static char *find_closing(const char *text, u64 *count)
{
    char *closing = g_strrstr(text, "]: ");
    return closing && is_count(closing + 3, count) ? closing : nullptr;
}

static char *find_opening(const char *text)
{
    if (*text != '@')
        return nullptr;
    char *after_name =
        (char *)text + 1 + strspn(text + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return *after_name == '[' ? after_name : nullptr;
}

bool aggregations_recognise(char **first_lines)
{
    u64 count = 0;
    for (char **line = first_lines; *line; line++) {
        const char *text = *line + strspn(*line, " \t");
        if (find_opening(text) && !strchr(text, ';'))
            return true;
        const char *before = line > first_lines ? line[-1] + strspn(line[-1], " \t") : "";
        if (is_count(text, &count) && (strchr(before, '`') || g_str_has_prefix(before, "0x")) &&
            !strchr(before, ';'))
            return true;
    }
    return false;
}

/* "MODULE`FUNCTION+0x1f" or "FUNCTION+31", perhaps after an address and before "(MODULE)". */
static u32 parse_frame(struct profile *profile, char *text)
{
    char *module = g_str_has_suffix(text, ")") ? g_strrstr(text, " (/") : nullptr;
    if (module) {
        text[strlen(text) - 1] = *module = '\0';
        module += 2;
    }
    size_t digits = strspn(text, "0123456789abcdef");
    text += digits > 5 && text[digits] == ' ' ? digits + 1 : 0;
    foreign_cut_offset(text);
    const char *tick = strchr(text, '`');
    g_autoptr(GString) name = g_string_new(nullptr);
    g_autofree char *prefix = tick ? g_strndup(text, (size_t)(tick - text)) : nullptr;
    foreign_demangle(tick ? tick + 1 : text, name);
    g_string_prepend_len(name, text, tick ? tick + 1 - text : 0);
    return foreign_add_location(
        profile, (struct foreign_frame){name->str, MODULE_FILE, module ? module : prefix});
}

/* Java's helper for DTrace joins calls that were inlined by arrows. */
static void add_frames(struct reader *reader, char *text, size_t length)
{
    bool has_calls = strstr(text, "->") && !strstr(text, "operator") && !strchr(text, ' ');
    for (size_t start = length; has_calls && start >= 2; start--) {
        if (text[start - 2] != '-' || text[start - 1] != '>')
            continue;
        if (start == length)
            break;
        foreign_cut_offset(text + start);
        u32 inlined = foreign_add_location(reader->profile,
                                           (struct foreign_frame){text + start, MODULE_INLINED});
        g_array_append_val(reader->frames, inlined);
        length = start - 2;
        text[length] = '\0';
    }
    u32 location = spellings_find(reader->spellings, text, length);
    g_array_append_val(reader->frames, location);
}

/* The other parts of a key, such as a thread's name, go under the stack. */
static void add_keys(struct reader *reader, const char *text)
{
    g_auto(GStrv) keys = g_strsplit_set(text, ",", -1);
    for (char **key = keys; *key; key++) {
        if (!*g_strstrip(*key))
            continue;
        u32 location =
            foreign_add_location(reader->profile, (struct foreign_frame){*key, MODULE_FILE});
        g_array_append_val(reader->keys, location);
    }
}

static bool end_stack(struct reader *reader, u32 event, u64 count, GError **error)
{
    for (guint i = reader->keys->len; i-- > 0;)
        g_array_append_val(reader->frames, g_array_index(reader->keys, u32, i));
    struct sample sample = {
        .weight = count, foreign_add_stack(reader->profile, reader->frames), .event = event};
    g_array_append_val(reader->profile->samples, sample);
    reader->frames->len = reader->keys->len = 0;
    reader->map = 0;
    return foreign_add_weight(&reader->total, count, error);
}

static bool read_bpftrace(struct reader *reader, struct text_line line, GError **error)
{
    u64 count = 0;
    char *opening = find_opening(line.text), *keys = opening ? opening + 1 : line.text;
    if (opening) {
        if (reader->map)
            text_lines_reject(reader->lines, line.number,
                              "starts a stack before the last has its count");
        *opening = '\0';
        reader->frames->len = reader->keys->len = 0;
        reader->map = profile_add_named_event(reader->profile, line.text, "samples");
    }
    char *closing = find_closing(keys, &count);
    if (!reader->map || !line.length)
        return true;
    if (closing)
        *closing = '\0';
    if (opening || closing || *keys == ',')
        add_keys(reader, keys);
    else
        add_frames(reader, line.text, line.length);
    return !closing || end_stack(reader, reader->map, count, error);
}

/* What comes before the first blank line is DTrace's own heading, unless a count follows it. */
static bool read_dtrace(struct reader *reader, struct text_line line, GError **error)
{
    u64 count = 0;
    if (is_count(line.text, &count)) {
        reader->has_stack = false;
        return end_stack(reader, profile_add_named_event(reader->profile, "samples", "samples"),
                         count, error);
    }
    reader->has_stack |= strchr(line.text, '`') || g_str_has_prefix(line.text, "0x");
    bool ends_heading =
        line.length ? !line.indent : !reader->profile->samples->len || reader->frames->len > 1;
    if (ends_heading && !reader->has_stack)
        reader->frames->len = 0;
    else if (line.length)
        add_frames(reader, line.text, line.length);
    return true;
}

struct profile *aggregations_read(struct text_lines *lines, GError **error)
{
    owned(profile) profile = foreign_profile_new("DTrace");
    profile->is_aggregate = true;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(u32)),
                      keys = g_array_new(false, false, sizeof(u32));
    owned(spellings) spellings = spellings_new(profile, parse_frame);
    struct reader reader = {profile, lines, spellings, frames, keys};
    for (struct text_line line; text_lines_next(lines, &line);) {
        reader.is_bpftrace |= find_opening(line.text) != nullptr;
        if (!(reader.is_bpftrace ? read_bpftrace : read_dtrace)(&reader, line, error))
            return nullptr;
    }
    if (reader.is_bpftrace)
        profile->facts.engine = profile_add_string(profile, "bpftrace");
    if (reader.map || reader.has_stack)
        profile_add_note(profile, "the text is cut off in its last stack, which was left out");
    return g_steal_pointer(&profile);
}
