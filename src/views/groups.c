#include "views/groups.h"

#include "views/text.h"

struct group {
    u64 self, total;
    u32 name;
    u32 last_stack; /* that was counted in the total */
};

struct tally {
    struct profile *profile;
    GArray *groups; /* by name */
};

static struct group *group_named(struct tally *tally, u32 name)
{
    if (name >= tally->groups->len)
        g_array_set_size(tally->groups, name + 1);
    struct group *group = &g_array_index(tally->groups, struct group, name);
    group->name = name;
    return group;
}

static void count_threads(struct tally *tally, bool by_process)
{
    struct profile *profile = tally->profile;
    g_autofree u32 *names = g_new0(u32, profile->threads.count);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        const struct thread *thread = profile_thread(profile, sample->thread);
        if (!names[sample->thread]) {
            g_autofree char *name =
                by_process ? g_strdup_printf("%s %u", profile_string(profile, thread->process_name),
                                             thread->pid)
                           : g_strdup_printf("%s %u/%u", profile_string(profile, thread->name),
                                             thread->pid, thread->tid);
            names[sample->thread] = profile_add_string(profile, name);
        }
        struct group *group = group_named(tally, names[sample->thread]);
        group->total = group->self += sample->weight;
    }
}

/* Code without lines goes under its program or library, and a marker under its own name. */
static u32 file_of(const struct profile *profile, u32 location, u32 frame, bool by_source)
{
    const struct module *module = profile_module_of(profile, location);
    if (module->kind == MODULE_CUT || module->kind == MODULE_WAIT)
        return profile_frame(profile, frame)->name;
    return by_source && profile_frame(profile, frame)->file ? profile_frame(profile, frame)->file
                                                            : module->path;
}

static void count_files(struct tally *tally, bool by_source)
{
    const struct profile *profile = tally->profile;
    g_autofree u64 *weights = profile_weigh_stacks(profile);
    group_named(tally, 0)->self = group_named(tally, 0)->total = weights[0];
    for (u32 leaf = 1; leaf < profile->stacks.count; leaf++) {
        u64 self = weights[leaf];
        for (u32 stack = self ? leaf : 0; stack; stack = profile_stack(profile, stack)->caller) {
            u32 location = profile_stack(profile, stack)->location;
            for (u32 frame = profile_frame_of(profile, location); frame;
                 frame = profile_frame(profile, frame)->inlined_into, self = 0) {
                struct group *group =
                    group_named(tally, file_of(profile, location, frame, by_source));
                group->self += self;
                group->total += group->last_stack == leaf ? 0 : weights[leaf];
                group->last_stack = leaf;
            }
        }
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    return (a->total < b->total) - (a->total > b->total);
}

void groups_write(FILE *out, struct profile *profile, enum grouping grouping,
                  const struct report_options *options)
{
    static const char *const headings[] = {[BY_FILE] = "file",
                                           [BY_SOURCE_FILE] = "source file",
                                           [BY_THREAD] = "thread",
                                           [BY_PROCESS] = "process"};
    g_autoptr(GArray) groups = g_array_new(false, true, sizeof(struct group));
    struct tally tally = {profile, groups};
    if (grouping >= BY_THREAD)
        count_threads(&tally, grouping == BY_PROCESS);
    else
        count_files(&tally, grouping == BY_SOURCE_FILE);
    u64 whole = 0;
    guint kept = 0;
    for (guint i = 0; i < groups->len; i++) {
        struct group group = g_array_index(groups, struct group, i);
        whole += group.self;
        if (group.total)
            g_array_index(groups, struct group, kept++) = group;
    }
    g_array_sort(g_array_set_size(groups, kept), compare_groups);

    put_inked(out, options->has_colour, INK_HEADING, "%7s  %7s  %s\n", "self", "total",
              headings[grouping]);
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        if (100.0 * (double)group->total < options->min_percent * (double)whole)
            continue;
        const char *name = group->name ? profile_string(profile, group->name) : "(no frames)";
        size_t used = 2UL * PERCENT_WIDTH;
        bool is_long_path = grouping < BY_THREAD && used + text_width(name) > options->width;
        report_put_percent(out, group->self, whole, options);
        report_put_percent(out, group->total, whole, options);
        report_put_name(out, is_long_path ? file_name(name) : name, used, options);
    }
}
