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
    GString *line = g_string_new(nullptr);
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

void summary_write_cut(FILE *out, const struct profile *profile, const struct cut_count *cut)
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
        summary_write_cut(out, profile, &g_array_index(quality->cuts, struct cut_count, i));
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
