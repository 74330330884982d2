#include "views/summary.h"

#include "base/clock.h"
#include "unwind/cut.h"
#include "views/missing_names.h"
#include "views/text.h"

enum {
    EXAMPLE_WIDTH = 60
};

char *summary_headline(const struct profile *profile, const struct quality *quality)
{
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%s sample%s", format_count(quality->samples).text,
                    plural(quality->samples));
    const char *event = profile_string(profile, profile_main_event(profile)->name);
    const char *unit = profile_string(profile, profile_main_event(profile)->unit);
    if (!profile->is_aggregate) {
        if (quality->samples && *event && !g_str_equal(event, "cpu"))
            g_string_append_printf(
                line, " (%s %s)",
                (profile_is_of_time(profile) ? format_time : format_count)(quality->weight).text,
                profile_is_of_time(profile) || !*unit ? event : unit);
        u64 range = profile->range.end - profile->range.start;
        g_string_append_printf(
            line, " in %s", format_time(profile->range.end ? range : profile->facts.duration).text);
    }
    /* Such a file has cuts only if wick wrote it. */
    if (quality->samples && (!profile->hides_cuts || quality->cuts->len))
        g_string_append_printf(line, ", %s whole stacks",
                               format_share(quality->complete_weight, quality->weight).text);
    if (profile->facts.lost)
        g_string_append_printf(line, ", %s lost", format_count(profile->facts.lost).text);
    return g_string_free(line, false);
}

static void put_cut(FILE *out, const struct profile *profile, const struct cut_count *cut)
{
    const char *reason = profile_string(profile, cut->reason), *remedy = cut_remedy(reason);
    u32 location = profile_stack(profile, cut->example)->location;
    u32 frame = profile_module_of(profile, location)->kind == MODULE_WAIT
                    ? 0
                    : profile_frame_of(profile, location);
    if (profile->is_imported && g_str_equal(reason, cut_reason(CUT_FRAME_POINTER)))
        remedy = "record with wick, or with --call-graph dwarf";
    fprintf(out, "%s truncated: %s", format_count(cut->samples).text, reason);
    if (frame) {
        fputs(", as at ", out);
        put_clipped(out, profile_string(profile, profile_frame(profile, frame)->name),
                    EXAMPLE_WIDTH, put_plain);
    }
    if (remedy)
        fprintf(out, " (%s)", remedy);
    putc('\n', out);
}

/* Sampling is random, so a shortfall of a few periods or a few percent means nothing. */
static bool is_notable(u64 unsampled, const struct facts *facts)
{
    u64 period = SECOND / MAX(facts->frequency, 1);
    return unsampled > facts->cpu_time / 10 && unsampled > 50 * period;
}

void summary_write(FILE *out, const struct profile *profile, const struct quality *quality)
{
    g_autofree char *headline = summary_headline(profile, quality);
    fprintf(out, "wick: %s%s\n", headline, profile->facts.lost ? "" : ", none lost");
    for (guint i = 0; i < quality->cuts->len; i++) {
        fputs("wick:   ", out);
        put_cut(out, profile, &g_array_index(quality->cuts, struct cut_count, i));
    }
    if (profile->facts.lost)
        fputs("wick:   samples were lost because wick could not keep up (lower -F, or raise -c)\n",
              out);
    u64 unsampled = quality_unsampled_time(quality, profile);
    if (is_notable(unsampled, &profile->facts))
        fprintf(out, "wick:   no sample covers %s of the %s of CPU time used\n",
                format_time(unsampled).text, format_time(profile->facts.cpu_time).text);
    missing_names_write(out, "wick:   ", profile, quality);
}

struct census {
    u64 processes, threads, files;
};

static struct census take_census(const struct profile *profile)
{
    struct intern pids, tids;
    intern_init(&pids, sizeof(u32));
    intern_init(&tids, sizeof(u32));
    for (guint i = 0; i < profile->samples->len; i++) {
        u32 id = profile_sample(profile, i)->thread;
        intern_add(&pids, profile_thread(profile, id)->pid);
        intern_add(&tids, profile_thread(profile, id)->tid);
    }
    struct census census = {pids.count - 1, tids.count - 1, 0};
    intern_clear(&pids);
    intern_clear(&tids);
    for (u32 id = 1; id < profile->modules.count; id++) {
        enum module_kind kind = profile_module(profile, id)->kind;
        census.files += kind == MODULE_FILE || kind == MODULE_UNREADABLE;
    }
    return census;
}

static char *format_start(const struct facts *facts)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)(facts->start_time / SECOND));
    return g_date_time_format_iso8601(start);
}

static void write_foreign_info(FILE *out, const struct profile *profile,
                               const struct quality *quality)
{
    fprintf(out, "format            %s\n", profile_string(profile, profile->facts.engine));
    for (u32 id = 1; id < profile->events.count; id++)
        fprintf(out, "event             %s\n",
                profile_string(profile, profile_event(profile, id)->name));
    if (profile->facts.duration)
        fprintf(out, "duration          %s\n", format_time(profile->facts.duration).text);
    fprintf(out, "samples           %s\n", format_count(quality->samples).text);
    if (profile->facts.lost)
        fprintf(out, "lost              %s\n", format_count(profile->facts.lost).text);
}

void summary_write_info(FILE *out, const struct profile *profile, const struct quality *quality)
{
    const struct facts *facts = &profile->facts;
    if (profile->hides_cuts) {
        write_foreign_info(out, profile, quality);
        return;
    }
    struct census census = take_census(profile);
    g_autofree char *start = format_start(facts);
    fprintf(out, "command           %s\n", profile_string(profile, facts->command));
    fprintf(out, "started           %s\n", start);
    fprintf(out, "duration          %s%s\n", format_time(facts->duration).text,
            facts->is_finished ? "" : " (unfinished)");
    fprintf(out, "engine            %s\n", profile_string(profile, facts->engine));
    for (u32 id = 1; id < profile->events.count; id++) {
        fprintf(out, "event             %s",
                profile_string(profile, profile_event(profile, id)->name));
        if (facts->frequency)
            fprintf(out, " at %llu Hz", facts->frequency);
        putc('\n', out);
    }
    fprintf(out, "processes         %s\n", format_count(census.processes).text);
    fprintf(out, "threads           %s\n", format_count(census.threads).text);
    fprintf(out, "files             %s\n", format_count(census.files).text);
    u64 unsampled = quality_unsampled_time(quality, profile);
    if (!profile->is_imported)
        fprintf(out, "CPU time          %s%s%s\n", format_time(facts->cpu_time).text,
                unsampled ? ", of which no sample covers " : "",
                unsampled ? format_time(unsampled).text : "");
    fprintf(out, "samples           %s\n", format_count(quality->samples).text);
    fprintf(out, "lost              %s\n", format_count(facts->lost).text);
    fprintf(out, "walked in kernel  %s (%s)\n", format_count(quality->walked_in_kernel).text,
            format_share(quality->walked_in_kernel, quality->samples).text);
    fprintf(out, "whole stacks      %s (%s)\n", format_count(quality->complete).text,
            format_share(quality->complete, quality->samples).text);
    for (guint i = 0; i < quality->cuts->len; i++) {
        fputs("                  ", out);
        put_cut(out, profile, &g_array_index(quality->cuts, struct cut_count, i));
    }
    missing_names_write(out, "names             ", profile, quality);
}

static void put_text_member(FILE *out, const char *key, const char *text)
{
    fprintf(out, "  \"%s\": ", key);
    put_json_string(out, text);
    fputs(",\n", out);
}

void summary_write_json(FILE *out, const struct profile *profile, const struct quality *quality)
{
    const struct facts *facts = &profile->facts;
    struct census census = take_census(profile);
    g_autofree char *start = format_start(facts);
    const struct {
        const char *key;
        u64 value;
    } numbers[] = {
        {"duration_ns", facts->duration},
        {"frequency", facts->frequency},
        {"processes", census.processes},
        {"threads", census.threads},
        {"files", census.files},
        {"cpu_time_ns", facts->cpu_time},
        {"unsampled_cpu_time_ns", quality_unsampled_time(quality, profile)},
        {"damaged_bytes", profile->damaged_bytes},
        {"samples", quality->samples},
        {"lost", facts->lost},
        {"walked_in_kernel", quality->walked_in_kernel},
        {"complete", quality->complete},
    };

    fputs("{\n", out);
    put_text_member(out, "command", profile_string(profile, facts->command));
    put_text_member(out, "started", start);
    put_text_member(out, "engine", profile_string(profile, facts->engine));
    fprintf(out, "  \"finished\": %s,\n  \"events\": [", facts->is_finished ? "true" : "false");
    for (u32 id = 1; id < profile->events.count; id++) {
        fputs(id > 1 ? ", " : "", out);
        put_json_string(out, profile_string(profile, profile_event(profile, id)->name));
    }
    fputs("],\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        fprintf(out, "  \"%s\": %llu,\n", numbers[i].key, numbers[i].value);
    fputs("  \"truncated\": {", out);
    for (guint i = 0; i < quality->cuts->len; i++) {
        const struct cut_count *cut = &g_array_index(quality->cuts, struct cut_count, i);
        fputs(i ? ", " : "", out);
        put_json_string(out, profile_string(profile, cut->reason));
        fprintf(out, ": %llu", cut->samples);
    }
    fputs("}\n}\n", out);
}
