#include "formats/import.h"

#include "formats/aggregations.h"
#include "formats/folded.h"
#include "formats/perf/data.h"
#include "formats/perf/script.h"
#include "formats/pprof.h"
#include "profile/recording.h"

static bool starts_with(struct bytes head, const char *magic)
{
    return head.size >= strlen(magic) && memcmp(head.data, magic, strlen(magic)) == 0;
}

static const char *name_wrong_kind(struct bytes head)
{
    static const char *const kinds[][2] = {
        {"\177ELF", "a program or library"},
        {"\x89PNG", "a PNG image"},
        {"%PDF-", "a PDF document"},
        {"PK\3\4", "a zip archive"},
        {"\3757zXZ", "compressed by xz, and not by gzip or zstd"},
        {"BZh91AY", "compressed by bzip2, and not by gzip or zstd"},
        {"2ELIFREP", "a perf.data file from a big-endian machine"},
        {"<?xml", "XML or an SVG image"},
        {"<svg", "an SVG image"},
        {"<!DOCTYPE", "a web page or an image"},
        {"{\"", "JSON"},
        {"{\n", "JSON"},
        {"[{", "JSON"},
        {"[\n", "JSON"},
        {"#!/", "a script"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (starts_with(head, kinds[i][0]))
            return kinds[i][1];
    return nullptr;
}

/*
 * pprof's format has no mark. It starts with the tag of a field, and soon has bytes that text has
 * not.
 */
static bool may_be_pprof(struct bytes head)
{
    u8 field = head.data[0] >> 3, type = head.data[0] & 7;
    if (!field || field >= 16 || (type != 0 && type != 2))
        return false;
    for (size_t i = 0; i < MIN(head.size, 32); i++)
        if (head.data[i] && head.data[i] < '\t')
            return true;
    return false;
}

/* What is nothing else is read as folded stacks, which says what is wrong with it. */
static struct profile *read_text(struct text_lines *lines, char **first_lines, GError **error)
{
    if (!folded_recognise(first_lines)) {
        if (aggregations_recognise(first_lines))
            return aggregations_read(lines, error);
        if (perf_script_recognise(first_lines))
            return perf_script_read(lines, error);
    }
    return folded_read(lines, first_lines, error);
}

static struct profile *import_text(struct source *source, GError **error)
{
    owned(text_lines) lines = text_lines_new(source);
    g_auto(GStrv) first_lines = text_lines_peek(lines, error);
    owned(profile) profile = first_lines ? read_text(lines, first_lines, error) : nullptr;
    return profile && text_lines_report(lines, profile, error) ? g_steal_pointer(&profile)
                                                               : nullptr;
}

struct profile *import_any(int fd, const struct debug_options *debug, GError **error)
{
    owned(source) source = source_new(fd, error);
    if (!source)
        return nullptr;
    struct bytes head = source_head(source);
    if (name_wrong_kind(head)) {
        fail(error,
             "this is %s: wick reads its own recordings, perf.data, pprof, and stacks as text",
             name_wrong_kind(head));
        return nullptr;
    }
    if (head.data[0] == RECORDING_FIRST_BYTE) {
        g_autoptr(GByteArray) all = source_read_all(source, error);
        return all ? recording_read((struct bytes){all->data, all->len}, source_budget(source),
                                    error)
                   : nullptr;
    }
    struct profile *profile = starts_with(head, PERF_DATA_MAGIC)
                                  ? perf_data_read(source, debug, error)
                              : may_be_pprof(head) ? pprof_read(source, error)
                                                   : import_text(source, error);
    if (!profile)
        return nullptr;
    profile->is_imported = profile->facts.is_finished = true;
    if (source_is_cut(source))
        profile_add_note(
            profile,
            "its compressed data is damaged or cut off, and what came before that was read");
    return profile;
}
