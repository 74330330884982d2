#include "views/assembly.h"

#include <fcntl.h>

#include "base/inert.h"
#include "base/search.h"
#include "isa/instruction.h"
#include "process/binary.h"
#include "views/text.h"

enum {
    ADDRESS_WIDTH = 10,
    /* Unless all is wanted, instructions further than this from any sample are left out. */
    CONTEXT = 6,
};

struct hit {
    u64 address;
    u64 self, total;
    u32 last_stack;
    bool is_wanted;
};

struct line {
    u64 address;
    u64 self, total;
    guint distance; /* to the nearest row that has samples */
};

struct listing {
    FILE *out;
    const struct report_options *options;
    bool has_counts; /* of a trace, which are exact, and so show in place of shares */
    u64 whole;
    const GArray *hits; /* of one module, in order of address */
    struct text text;
    struct symbolizer *symbolizer;
    GArray *frames;
};

static bool has_function(const struct profile *profile, u32 location, const char *function)
{
    for (u32 id = profile_frame_of(profile, location); id;
         id = profile_frame(profile, id)->inlined_into)
        if (name_is_function(profile_string(profile, profile_frame(profile, id)->name), function))
            return true;
    return false;
}

/* One for each location. The time of a wait is its innermost instruction's own. */
static struct hit *count_hits(const struct profile *profile, const char *function, u64 *whole)
{
    struct hit *hits = g_new0(struct hit, profile->locations.count);
    g_autofree u64 *weights = profile_weigh_stacks(profile);
    for (u32 leaf = 0; leaf < profile->stacks.count; leaf++) {
        u64 self = weights[leaf];
        *whole += self;
        for (u32 stack = self ? leaf : 0; stack; stack = profile_stack(profile, stack)->caller) {
            struct hit *hit = &hits[profile_stack(profile, stack)->location];
            hit->self += self;
            hit->total += hit->last_stack == leaf ? 0 : weights[leaf];
            hit->last_stack = leaf;
            self = profile_is_wait(profile, stack) ? self : 0;
        }
    }
    for (u32 id = 1; id < profile->locations.count; id++) {
        hits[id].address = profile_location(profile, id)->address;
        hits[id].is_wanted = hits[id].total && has_function(profile, id, function);
    }
    return hits;
}

/* The frames at an address, from the outermost in. They last until the next call. */
static const struct source_frame *describe(struct listing *listing, u64 address)
{
    symbolizer_describe(listing->symbolizer, address, g_array_set_size(listing->frames, 0));
    return (const struct source_frame *)listing->frames->data;
}

static void put_inert_line(const struct listing *listing, enum ink ink, const char *text)
{
    g_autofree char *inert = make_inert(text);
    g_autofree char *clipped = g_utf8_substring(
        inert, 0, (glong)MIN((size_t)g_utf8_strlen(inert, -1), listing->options->width));
    put_inked(listing->out, listing->options->has_colour, ink, "%s\n", clipped);
}

static GArray *decode_rows(struct listing *listing, struct span span)
{
    GArray *rows = g_array_new(false, false, sizeof(struct line));
    const struct hit *hits = (const struct hit *)listing->hits->data;
    size_t next =
        span.start ? array_count_at_or_below(listing->hits, struct hit, span.start - 1) : 0;
    guint distance = G_MAXINT;
    for (u64 address = span.start; address < span.end;) {
        struct instruction instruction;
        struct line row = {address};
        address += instruction_decode(text_bytes(&listing->text, address, INSTRUCTION_MAX), address,
                                      &instruction)
                       ? instruction.length
                       : 1;
        for (; next < listing->hits->len && hits[next].address < address; next++) {
            row.self += hits[next].self;
            row.total += hits[next].total;
        }
        row.distance = distance = row.total ? 0 : distance + 1;
        g_array_append_val(rows, row);
    }
    for (guint i = rows->len; i-- > 1;) {
        struct line *row = &g_array_index(rows, struct line, i - 1);
        row->distance = MIN(row->distance, row[1].distance + 1);
    }
    return rows;
}

static void put_instruction(struct listing *listing, const struct line *row, struct span span)
{
    FILE *out = listing->out;
    struct bytes code = text_bytes(&listing->text, row->address, INSTRUCTION_MAX);
    char spelled[128];
    instruction_spell(code, row->address, spelled, sizeof spelled);
    struct instruction instruction;
    bool leaves = instruction_decode(code, row->address, &instruction) &&
                  instruction.destination == DESTINATION_DIRECT && instruction.flow != FLOW_NEXT &&
                  !span_has(span, instruction.target);
    g_autofree char *text =
        leaves ? g_strdup_printf("%s  # %s", spelled, describe(listing, instruction.target)->name)
               : g_strdup(spelled);
    g_autofree char *inert = make_inert(text);

    if (listing->has_counts)
        fprintf(out, "%*s  ", 2 * PERCENT_WIDTH - 2, row->self ? format_count(row->self).text : "");
    for (int column = 0; !listing->has_counts && column < 2; column++) {
        u64 weight = column ? row->total : row->self;
        if (weight)
            report_put_percent(out, weight, listing->whole, listing->options);
        else
            fprintf(out, "%*s", PERCENT_WIDTH, "");
    }
    size_t used =
        2UL * PERCENT_WIDTH + (size_t)fprintf(out, "%*llx  ", ADDRESS_WIDTH - 2, row->address);
    put_clipped(out, inert, listing->options->width - MIN(used, listing->options->width),
                put_plain);
    putc('\n', out);
}

/* Returns the line's place, which it puts if that is not `last`. */
static char *put_source_line(struct listing *listing, u64 address, const char *last)
{
    const struct source_frame *frame = describe(listing, address) + listing->frames->len - 1;
    bool is_inlined = listing->frames->len > 1;
    char *place =
        frame->file
            ? g_strdup_printf("%*s%s:%u%s%s", 2 * PERCENT_WIDTH, "", file_name(frame->file),
                              frame->line, is_inlined ? " in " : "", is_inlined ? frame->name : "")
            : nullptr;
    if (place && g_strcmp0(place, last) != 0)
        put_inert_line(listing, INK_FAINT, place);
    return place;
}

static void put_piece(struct listing *listing, const char *path, struct span span)
{
    g_autofree char *title = g_strdup_printf("%s in %s", describe(listing, span.start)->name, path);
    put_inert_line(listing, INK_HEADING, title);
    put_inked(listing->out, listing->options->has_colour, INK_HEADING, "%7s  %7s  %*s  %s\n",
              listing->has_counts ? "" : "self", listing->has_counts ? "hits" : "total",
              ADDRESS_WIDTH - 2, "address", "instruction");
    g_autoptr(GArray) rows = decode_rows(listing, span);
    g_autofree char *place = nullptr;
    bool is_skipping = false;
    for (guint i = 0; i < rows->len; i++) {
        const struct line *row = &g_array_index(rows, struct line, i);
        bool is_cold = listing->options->min_percent > 0 && row->distance > CONTEXT;
        if (is_cold && !is_skipping)
            fprintf(listing->out, "%*s\n", 2 * PERCENT_WIDTH + ADDRESS_WIDTH - 2, "...");
        is_skipping = is_cold;
        if (is_cold)
            continue;
        g_autofree char *last = place;
        place = put_source_line(listing, row->address, last);
        put_instruction(listing, row, span);
    }
}

static void put_module(struct listing *listing, const struct binary *binary)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    listing->frames = frames;
    owned(symbolizer) symbolizer = symbolizer_new(&binary->sources, binary->notes);
    listing->symbolizer = symbolizer;
    text_init(&listing->text, object_text(binary->sources.file.object));
    const struct hit *hits = (const struct hit *)listing->hits->data;
    struct span span = {};
    for (guint i = 0; i < listing->hits->len; i++) {
        if (!hits[i].is_wanted || span_has(span, hits[i].address))
            continue;
        span = symbolizer_bounds(symbolizer, hits[i].address);
        span.end = MIN(span.end, object_code_span(binary->sources.file.object).end);
        putc('\n', listing->out);
        put_piece(listing, binary->sources.file.path, span);
    }
}

static struct binary *reopen(const struct profile *profile, const struct module *module,
                             const struct debug_options *options, GError **error)
{
    const char *path = profile_string(profile, module->path);
    if (module->kind != MODULE_FILE || !*path) {
        fail(error, "the profile has no machine code for %s", *path ? path : "folded stacks");
        return nullptr;
    }
    struct object *object = binary_reopen_object(path, profile_string(profile, module->identity));
    struct binary *binary =
        object ? binary_new(object, &(struct debug_search){options, path, .root = AT_FDCWD})
               : nullptr;
    if (!binary)
        fail(error, "%s is gone, or is not the file that ran", path);
    return binary;
}

bool assembly_write(FILE *out, const struct profile *profile, const char *function,
                    char **debug_directories, const struct report_options *options, GError **error)
{
    struct listing listing = {
        out, options,
        g_str_equal(profile_string(profile, profile_main_event(profile)->unit), "hits")};
    struct debug_options debug = {debug_directories, nullptr};
    g_autofree struct hit *all = count_hits(profile, function, &listing.whole);
    g_autofree bool *is_wanted = g_new0(bool, profile->modules.count);
    for (u32 id = 1; id < profile->locations.count; id++)
        is_wanted[profile_location(profile, id)->module] |= all[id].is_wanted;

    g_autoptr(GError) failure = nullptr;
    bool has_written = false;
    for (u32 module = 1; module < profile->modules.count; module++) {
        owned(binary) binary = is_wanted[module] ? reopen(profile, profile_module(profile, module),
                                                          &debug, failure ? nullptr : &failure)
                                                 : nullptr;
        if (!binary)
            continue;
        g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct hit));
        for (u32 id = 1; id < profile->locations.count; id++)
            if (profile_location(profile, id)->module == module && all[id].total)
                g_array_append_val(hits, all[id]);
        array_sort_by_address(hits);
        listing.hits = hits;
        put_module(&listing, binary);
        has_written = true;
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (!has_written)
        fail(error, "no sample has a function %s", function);
    return has_written && !*error;
}
