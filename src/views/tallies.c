#include "views/tallies.h"

#include "views/text.h"

enum {
    BAR = 40
};

static bool is_attached(const struct probe *probe)
{
    for (guint i = 0; i < probe->counters->len; i++)
        if (!g_array_index(probe->counters, struct counter, i).site->is_refused)
            return true;
    return false;
}

/* An IFUNC that has not been resolved has not been called either. */
static void put_unresolved(FILE *out, const struct plan *plan, const char *count)
{
    for (guint i = 0; i < plan->files->len; i++) {
        const GPtrArray *ifuncs = ((const struct traced_file *)plan->files->pdata[i])->ifuncs;
        for (guint j = 0; j < ifuncs->len; j++) {
            const struct ifunc *ifunc = ifuncs->pdata[j];
            if (!ifunc->is_resolved && (ifunc->request.wanted & WHERE_ENTRY))
                fprintf(out, "%s:entry%s\n", ifunc->request.name, count);
            if (!ifunc->is_resolved && (ifunc->request.wanted & WHERE_RETURN))
                fprintf(out, "%s:return%s\n", ifunc->request.name, count);
        }
    }
}

static void put_sites(FILE *out, const struct probe *probe)
{
    for (guint i = 0; i < probe->counters->len; i++) {
        const struct probe_site *site = g_array_index(probe->counters, struct counter, i).site;
        fprintf(out, "\t0x%llx%s", site->address,
                probe->role == ROLE_RETURN && site->is_tail_call ? " (tail call)" : "");
    }
}

void tallies_write_probes(FILE *out, const struct plan *plan, bool has_addresses)
{
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct probe *probe = plan->probes->pdata[i];
        if (!is_attached(probe))
            continue;
        fputs(probe->name, out);
        if (has_addresses)
            put_sites(out, probe);
        putc('\n', out);
    }
    put_unresolved(out, plan, "");
}

void tallies_write_counts(FILE *out, const struct plan *plan, const struct probe_kernel *kernel)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct probe *probe = plan->probes->pdata[i];
        size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, probe->name));
        g_hash_table_insert(sums, probe->name,
                            GSIZE_TO_POINTER(sum + probe_kernel_count(kernel, probe)));
    }
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct probe *probe = plan->probes->pdata[i];
        void *sum = nullptr;
        if (is_attached(probe) && probe->role == ROLE_PASS)
            fprintf(out, "%s %llu\n", probe->name, probe_kernel_count(kernel, probe));
        else if (is_attached(probe) &&
                 g_hash_table_steal_extended(sums, probe->name, nullptr, &sum))
            fprintf(out, "%s %zu\n", probe->name, GPOINTER_TO_SIZE(sum));
    }
    put_unresolved(out, plan, " 0");
}

struct timing {
    const char *name;
    struct call_totals totals;
    u64 entries;
    const GArray *buckets; /* nullptr unless they have every call */
};

static const GArray *if_whole(const GArray *buckets, u64 calls)
{
    u64 sum = 0;
    for (guint i = 0; buckets && i < buckets->len; i++)
        sum += g_array_index(buckets, struct bucket, i).count;
    return sum == calls ? buckets : nullptr;
}

static int compare_timings(const void *left, const void *right)
{
    const struct timing *a = left, *b = right;
    return (a->totals.total < b->totals.total) - (a->totals.total > b->totals.total);
}

/* The middle of the bucket that it is in, which is right to 3%. */
static u64 percentile(const struct timing *timing, u64 percent)
{
    u64 seen = 0;
    for (guint i = 0; i < timing->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(timing->buckets, struct bucket, i);
        if ((seen += bucket->count) * 100 >= percent * timing->totals.calls)
            return MIN((bucket->start + bucket_start(bucket_of(bucket->start) + 1)) / 2,
                       timing->totals.longest);
    }
    return timing->totals.longest;
}

static void put_histogram(FILE *out, const struct timing *timing)
{
    u64 counts[64] = {}, most = 0;
    guint first = G_MAXUINT, last = 0;
    for (guint i = 0; i < timing->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(timing->buckets, struct bucket, i);
        last = g_bit_storage(bucket->start) - 1;
        first = MIN(first, last);
        counts[last] += bucket->count;
        most = MAX(most, counts[last]);
    }
    fprintf(out, "\n%s\n", timing->name);
    for (guint power = first; power <= last; power++) {
        fprintf(out, "  from %9s %11s |", format_duration(1ULL << power).text,
                format_count(counts[power]).text);
        for (u64 column = 0; column < BAR; column++)
            putc(column * most < counts[power] * BAR ? '#' : ' ', out);
        fputs("|\n", out);
    }
}

static void put_time(FILE *out, bool is_known, u64 time)
{
    fprintf(out, " %9s", is_known ? format_duration(time).text : "-");
}

static void put_row(FILE *out, const struct timing *timing, bool counts_unwound)
{
    const struct call_totals *totals = &timing->totals;
    static const u64 percents[] = {50, 90, 99};
    fprintf(out, "%10llu", counts_unwound ? timing->entries : totals->calls);
    put_time(out, totals->calls, totals->total);
    put_time(out, totals->calls, totals->self);
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
        put_time(out, timing->buckets, timing->buckets ? percentile(timing, percents[i]) : 0);
    put_time(out, totals->calls, totals->longest);
    fprintf(out, "  %s", timing->name);
    if (counts_unwound && timing->entries > totals->calls)
        fprintf(out, "  (%s unwound or unfinished, and not timed)",
                format_count(timing->entries - totals->calls).text);
    putc('\n', out);
}

void tallies_write_times(FILE *out, const struct plan *plan, const struct probe_kernel *kernel,
                         bool counts_unwound)
{
    g_autoptr(GHashTable) histograms = probe_kernel_histograms(kernel);
    g_autoptr(GArray) timings = g_array_new(false, false, sizeof(struct timing));
    for (guint i = 0; i < plan->functions->len; i++) {
        const struct traced_function *function = plan->functions->pdata[i];
        const struct site_rule *rule = probe_kernel_rule(kernel, function->entry_site);
        struct timing timing = {function->name, rule->totals, rule->counts[0]};
        if (!(counts_unwound ? timing.entries : timing.totals.calls))
            continue;
        timing.buckets = if_whole(
            g_hash_table_lookup(histograms, GUINT_TO_POINTER(function->entry_site->number)),
            timing.totals.calls);
        g_array_append_val(timings, timing);
    }
    g_array_sort(timings, compare_timings);
    fprintf(out, "%10s %9s %9s %9s %9s %9s %9s  %s\n", "calls", "total", "self", "p50", "p90",
            "p99", "max", "function");
    for (guint i = 0; i < timings->len; i++)
        put_row(out, &g_array_index(timings, struct timing, i), counts_unwound);
    for (guint i = 0; i < timings->len; i++)
        if (g_array_index(timings, struct timing, i).buckets)
            put_histogram(out, &g_array_index(timings, struct timing, i));
}

void tallies_write_losses(FILE *out, const struct trace_control *control)
{
    const struct {
        u64 count;
        const char *text;
    } losses[] = {
        {control->lost_hits,
         "hits were lost, because wick could not keep up: --count and --stats lose none"},
        {control->untimed_calls, "calls were not timed, because too many were open at once: "
                                 "their time is in the self time of their callers"},
        {control->evicted_calls,
         "calls that seemed to have been unwound had to make room, and were not timed"},
        {control->unsorted_calls,
         "calls found no room in a histogram, so their functions have none, and no percentiles"},
        {control->forgotten_loops,
         "jumps back to a function's start were forgotten, and may have been counted as calls"},
        {control->missed_summons,
         "times there were too many processes to follow, so a library may have had no probes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
        if (losses[i].count)
            fprintf(out, "wick: %s %s\n", format_count(losses[i].count).text, losses[i].text);
}
