#include "views/info.h"

#include "base/clock.h"
#include "views/missing_names.h"
#include "views/summary.h"
#include "views/text.h"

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

void info_write(FILE *out, const struct profile *profile, const struct quality *quality)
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
        summary_write_cut(out, profile, &g_array_index(quality->cuts, struct cut_count, i));
    }
    missing_names_write(out, "names             ", profile, quality);
}

static void put_text_member(FILE *out, const char *key, const char *text)
{
    fprintf(out, "  \"%s\": ", key);
    put_json_string(out, text);
    fputs(",\n", out);
}

void info_write_json(FILE *out, const struct profile *profile, const struct quality *quality)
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
