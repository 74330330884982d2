#include "formats/perf/script.h"

#include "base/naming.h"
#include "formats/foreign.h"
#include "formats/perf/events.h"
#include "formats/perf/heading.h"
#include "profile/guesses.h"

#define HEX "0123456789abcdef"

enum {
    SOURCE_LINE_INDENT = 2 /* of what -F srcline adds under a frame */
};

struct reader {
    struct profile *profile;
    struct text_lines *lines;
    struct spellings *spellings;
    GArray *frames;
    GString *name, *event_name;
    u32 name_id, event; /* of those two */
    struct sample sample;
    bool is_open, has_times, had_period;
    bool is_flat; /* the last heading had its frame in it */
};

/* What -F can put after the frames. */
static const char *const later_fields[] = {" ABI:", " ilen: ", " insn: ", nullptr};

static bool is_later_field(const char *text)
{
    const char *const *field = later_fields;
    while (*field && !g_str_has_prefix(text, *field + 1))
        field++;
    return *field;
}

static bool is_comment(const char *text)
{
    return *text == '#' && (!text[1] || text[1] == ' ');
}

static bool starts_as_frame(const char *text)
{
    size_t digits = strspn(text, HEX);
    return digits && (!text[digits] || text[digits] == ' ');
}

bool perf_script_recognise(char **first_lines)
{
    for (char **line = first_lines; *line; line++) {
        size_t indent = strspn(*line, " \t"), length = strlen(*line);
        const char *text = *line + indent;
        struct heading heading;
        if (is_comment(text) || !*text)
            continue;
        bool has_fields = heading_parse(text, indent, &heading);
        /* A line of folded stacks ends in a count, as a heading does only if it has a time. */
        if (heading.has_time || (**line == '\t' && starts_as_frame(text)) ||
            ((heading.frame || (has_fields && text[length - indent - 1] == ':' && heading.tid)) &&
             !g_ascii_isdigit((*line)[length - 1])))
            return true;
    }
    return false;
}

/* Takes "(FILE)" off the end. A file's name may have brackets of its own, and so may a symbol. */
static const char *take_file(char *text)
{
    char *end = text + strlen(text), *at = end;
    for (int depth = 0; end > text && end[-1] == ')' && at-- > text;) {
        depth += (*at == ')') - (*at == '(');
        if (depth)
            continue;
        if (at > text && at[-1] != ' ')
            break;
        end[-1] = *at = '\0';
        g_strchomp(text);
        return at + 1;
    }
    return "";
}

static bool is_kernel_file(const char *file)
{
    static const char *const suffixes[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(file, suffixes[i]))
            return true;
    return g_str_has_prefix(file, "[kernel") || strstr(file_name(file), "vmlinux");
}

static enum module_kind kind_of(const char *file, u64 address)
{
    if (g_str_has_prefix(file_name(file), "perf-") && g_str_has_suffix(file, ".map"))
        return MODULE_GENERATED;
    if (g_str_equal(file, "inlined"))
        return MODULE_INLINED;
    return address >> 63 || is_kernel_file(file) ? MODULE_KERNEL : MODULE_FILE;
}

static bool is_known(const char *name)
{
    return *name && !g_str_equal(name, "[unknown]");
}

/* Code that has no name goes by its file. A new string. */
static char *name_of(const char *symbol, const char *file, u64 address)
{
    if (!is_known(symbol) && is_known(file))
        return g_strdup_printf(*file == '[' ? "%s" : "[%s]", file_name(file));
    return *symbol ? g_strdup(symbol) : g_strdup_printf("0x%llx", address);
}

/* "ADDRESS SYMBOL+0x1f (FILE)". */
static u32 parse_frame(struct profile *profile, char *text)
{
    for (const char *const *field = later_fields; *field; field++) {
        char *found = strstr(text, *field);
        if (found)
            *found = '\0';
    }
    char *symbol = text;
    u64 address = starts_as_frame(text) ? g_ascii_strtoull(text, &symbol, 16) : 0;
    const char *file = take_file(g_strstrip(symbol));
    if (strstr(symbol, "+0x"))
        foreign_cut_offset(symbol);
    g_autofree char *spelled = name_of(symbol, file, address);
    g_autoptr(GString) name = g_string_new(nullptr);
    foreign_demangle(spelled, name);
    enum module_kind kind = kind_of(file, address);
    const char *module = is_known(file) && kind != MODULE_INLINED ? file : nullptr;
    return foreign_add_location(profile, (struct foreign_frame){name->str, kind, module, address});
}

static void add_frame(struct reader *reader, const char *text, size_t length)
{
    u32 location = spellings_find(reader->spellings, text, length);
    g_array_append_val(reader->frames, location);
}

/* "FILE:LINE", under the frame that it belongs to. */
static void add_source_line(struct reader *reader, char *text)
{
    struct profile *profile = reader->profile;
    char *colon = strrchr(text, ':');
    u32 line = colon ? (u32)g_ascii_strtoull(colon + 1, nullptr, 10) : 0;
    if (!line || !reader->frames->len)
        return;
    bool is_inlined = g_str_has_suffix(colon, " (inlined)");
    *colon = '\0';
    u32 *location = &g_array_index(reader->frames, u32, reader->frames->len - 1);
    struct frame frame = *profile_frame(profile, profile_frame_of(profile, *location));
    frame.file = profile_add_string(profile, text);
    frame.line = line;
    struct location place = *profile_location(profile, *location);
    if (is_inlined)
        place.module = profile_add_module(profile, (struct module){MODULE_INLINED});
    *location = profile_add_named_location(profile, place, profile_add_frame(profile, frame));
}

static void end_sample(struct reader *reader)
{
    if (reader->is_open) {
        reader->sample.stack = foreign_add_stack(reader->profile, reader->frames);
        g_array_append_val(reader->profile->samples, reader->sample);
    }
    reader->is_open = false;
    reader->frames->len = 0;
}

/* Says whether that has changed it. */
static bool assign(GString *string, struct bytes text)
{
    if (string->len == text.size && (!text.size || memcmp(string->str, text.data, text.size) == 0))
        return false;
    g_string_append_len(g_string_truncate(string, 0), (const char *)text.data, (gssize)text.size);
    return true;
}

static void begin_sample(struct reader *reader, const struct heading *heading)
{
    struct profile *profile = reader->profile;
    end_sample(reader);
    if (assign(reader->name, heading->name))
        reader->name_id = profile_add_string(profile, reader->name->str);
    if (assign(reader->event_name, heading->event) || !reader->event ||
        reader->had_period != heading->has_period) {
        const char *name = heading->event.size ? reader->event_name->str : "samples";
        reader->event = heading->has_period ? perf_add_event(profile, name)
                                            : profile_add_named_event(profile, name, "samples");
    }
    reader->had_period = heading->has_period;
    struct thread thread = {heading->pid, heading->tid, reader->name_id, reader->name_id};
    reader->sample = (struct sample){{heading->time},
                                     heading->has_period ? heading->period : 1,
                                     0,
                                     profile_add_thread(profile, thread),
                                     reader->event};
    reader->has_times |= heading->has_time;
    reader->is_open = true;
    reader->is_flat = heading->frame;
    if (heading->frame)
        add_frame(reader, heading->frame, strlen(heading->frame));
}

/* perf ends every line. One that is not ended is whole only if it closes as the others do. */
static bool is_cut_off(const struct reader *reader, struct text_line line)
{
    struct heading heading;
    if (!line.is_unended || !reader->profile->samples->len || line.text[line.length - 1] == ')')
        return false;
    return !heading_parse(line.text, line.indent, &heading) || reader->frames->len ||
           !reader->is_open || line.text[line.length - 1] != ':';
}

/* Frames start with a tab, unless an editor or a mailer has had its way. */
static bool is_frame(const struct reader *reader, struct text_line line)
{
    if (line.indent && line.text[-(ptrdiff_t)line.indent] == '\t')
        return true;
    if (!reader->is_open || reader->is_flat || !starts_as_frame(line.text))
        return false;
    struct heading heading;
    heading_parse(line.text, line.indent, &heading);
    return !heading.has_time && !(heading.event.size && heading.tid);
}

static void read_line(struct reader *reader, struct text_line line)
{
    struct heading heading;
    if (!line.length) {
        end_sample(reader);
    } else if (is_cut_off(reader, line)) {
        profile_add_note(reader->profile,
                         "the text is cut off in its last sample, which was left out");
        reader->is_open &= !is_frame(reader, line);
    } else if (is_frame(reader, line)) {
        if (!reader->is_open)
            begin_sample(reader, &(struct heading){});
        if (reader->is_flat) /* what the heading had was an address of data */
            reader->frames->len = 0;
        reader->is_flat = false;
        add_frame(reader, line.text, line.length);
    } else if (is_comment(line.text) || is_later_field(line.text)) {
        return;
    } else if (heading_parse(line.text, line.indent, &heading) || heading.frame ||
               (!reader->is_open && !reader->has_times)) {
        if (!strstr(line.text, " PERF_RECORD_"))
            begin_sample(reader, &heading);
    } else if (reader->is_open && line.indent == SOURCE_LINE_INDENT) {
        add_source_line(reader, line.text);
    } else {
        text_lines_reject(reader->lines, line.number, "is neither a sample's heading nor a frame");
    }
}

static void settle_times(struct profile *profile)
{
    struct sample *samples = (struct sample *)profile->samples->data;
    u64 first = G_MAXUINT64;
    for (guint i = 0; i < profile->samples->len; i++)
        first = MIN(first, samples[i].time);
    for (guint i = 0; i < profile->samples->len; i++) {
        samples[i].time -= first;
        profile->facts.duration = MAX(profile->facts.duration, samples[i].time);
    }
    profile->facts.frequency = profile_guess_frequency(profile);
}

static void make_aggregate(struct profile *profile)
{
    profile->is_aggregate = true;
    for (guint i = 0; i < profile->samples->len; i++)
        g_array_index(profile->samples, struct sample, i).count = 1;
}

struct profile *perf_script_read(struct text_lines *lines, GError **error)
{
    owned(profile) profile = foreign_profile_new("perf script");
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(u32));
    g_autoptr(GString) name = g_string_new(nullptr), event_name = g_string_new(nullptr);
    owned(spellings) spellings = spellings_new(profile, parse_frame);
    struct reader reader = {profile, lines, spellings, frames, name, event_name};
    for (struct text_line line; text_lines_next(lines, &line);)
        read_line(&reader, line);
    end_sample(&reader);
    u64 total = 0;
    for (guint i = 0; i < profile->samples->len; i++)
        if (!foreign_add_weight(&total, profile_sample(profile, i)->weight, error))
            return nullptr;
    if (reader.has_times)
        settle_times(profile);
    else
        make_aggregate(profile);
    return g_steal_pointer(&profile);
}
