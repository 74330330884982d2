#include "pipeline/pipeline.h"

#include "process/procfs.h"

struct level {
    u32 location, stack;
    u64 frame; /* as the kernel would send it, if that is enough to know it again; else 0 */
};

struct pipeline {
    struct profile *profile;
    struct pipeline_options options;
    struct locator *locator;
    struct walk walk;
    const struct process *process; /* the one being walked */

    struct intern labels;
    GArray *threads;                            /* for each label, the profile's id */
    u32 cuts[CUT_COUNT], waits[ACTIVITY_COUNT]; /* locations */
    u32 event;
    u64 start_time;
    /* The last sample's stack from its root. The next one mostly starts the same way. */
    GArray *levels;
    u32 depth;
    u64 version;     /* of the process that it was in */
    u32 kept_levels; /* that the walk has left out, because they are the same */
};

static const struct site *resolve(void *context, u64 frame)
{
    struct pipeline *pipeline = context;
    return locator_site(pipeline->locator, pipeline->process, frame);
}

static size_t read_memory(const void *context, u64 address, void *buffer, size_t size)
{
    const struct pipeline *pipeline = context;
    return process_read_memory(process_live_pid(pipeline->process), address, buffer, size);
}

struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->profile = profile;
    pipeline->options = *options;
    pipeline->locator = locator_new(profile, &pipeline->options.debug);
    pipeline->walk = (struct walk){.resolve = resolve,
                                   .memory = {read_memory, pipeline},
                                   .context = pipeline,
                                   .max_depth = options->max_depth,
                                   .only_frame_pointers = options->only_frame_pointers,
                                   .frames = g_new(struct walk_frame, options->max_depth)};
    intern_init(&pipeline->labels, sizeof(struct task_label));
    pipeline->threads = g_array_set_size(g_array_new(false, true, sizeof(u32)), 1);
    pipeline->levels = g_array_new(false, false, sizeof(struct level));
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    locator_free(pipeline->locator);
    g_free(pipeline->walk.frames);
    intern_clear(&pipeline->labels);
    g_array_unref(pipeline->threads);
    g_array_unref(pipeline->levels);
    g_free(pipeline);
}

const struct pipeline_options *pipeline_options(const struct pipeline *pipeline)
{
    return &pipeline->options;
}

struct profile *pipeline_profile(struct pipeline *pipeline)
{
    return pipeline->profile;
}

struct locator *pipeline_locator(struct pipeline *pipeline)
{
    return pipeline->locator;
}

void pipeline_begin(struct pipeline *pipeline, const char *event, const char *unit, u64 time)
{
    pipeline->event = profile_add_named_event(pipeline->profile, event, unit);
    pipeline_set_start(pipeline, time);
}

void pipeline_set_start(struct pipeline *pipeline, u64 time)
{
    pipeline->start_time = time;
}

/* Checks only the frames in which a whole stack differs from the last, if those are all well. */
static bool walk_new_frames(struct pipeline *pipeline, const struct raw_stack *stack)
{
    const struct level *levels = (const struct level *)pipeline->levels->data;
    u32 same = 0, limit = MIN(pipeline->depth, stack->frame_count);
    while (same < limit &&
           levels[same].frame == (stack->frames[stack->frame_count - 1 - same] & ~FRAME_VETTED) &&
           levels[same].frame)
        same++;
    if (same < 2 || stack->cut || pipeline->version != pipeline->process->version)
        return false;

    /* The innermost of the known frames is walked too, to see that it can be the caller. */
    struct walk *walk = &pipeline->walk;
    u32 count = stack->frame_count - (same - 1);
    walk_frames(walk, stack->frames, count, CUT_DEPTH);
    if (walk->cut != CUT_DEPTH || walk->count != count)
        return false;
    walk->cut = CUT_NONE;
    pipeline->kept_levels = same - 1;
    return true;
}

const struct walk *pipeline_unwind(struct pipeline *pipeline, const struct process *process,
                                   const struct raw_stack *stack)
{
    struct walk *walk = &pipeline->walk;
    pipeline->process = process;
    walk->has_generated_code = process->has_generated_code;
    walk->only_frame_pointers = pipeline->options.only_frame_pointers || stack->is_foreign;
    pipeline->kept_levels = 0;
    if (!stack->snapshot) {
        if (!walk_new_frames(pipeline, stack))
            walk_frames(walk, stack->frames, stack->frame_count, stack->cut);
        return walk;
    }
    /* A walk from the original registers knows them all. The other kind can reach further. */
    walk_snapshot(walk, stack->snapshot);
    if (walk->cut == CUT_STACK_MISSING && stack->last && stack->frame_count > walk->count)
        walk_frames_and_resume(walk, stack->frames, stack->frame_count, stack->last,
                               stack->snapshot);
    if ((walk->cut == CUT_STACK_MISSING && stack->cut) ||
        (walk->cut == CUT_OTHER_STACK && stack->cut == CUT_BUFFER_FULL))
        walk->cut = stack->cut;
    return walk;
}

static u32 add_task_name(struct profile *profile, const struct task_name *name)
{
    g_autofree char *text = g_strndup(name->text, sizeof name->text);
    return profile_add_string(profile, text);
}

static u32 find_thread(struct pipeline *pipeline, const struct task_label *task)
{
    u32 id = intern_add(&pipeline->labels, *task);
    if (id == pipeline->threads->len) {
        struct thread thread = {task->pid, task->tid, add_task_name(pipeline->profile, &task->name),
                                0};
        thread.process_name = add_task_name(pipeline->profile, &task->process_name);
        u32 added = profile_add_thread(pipeline->profile, thread);
        g_array_append_val(pipeline->threads, added);
    }
    return g_array_index(pipeline->threads, u32, id);
}

void pipeline_drop_threads(struct pipeline *pipeline)
{
    profile_drop_threads(pipeline->profile);
    intern_clear(&pipeline->labels);
    intern_init(&pipeline->labels, sizeof(struct task_label));
    g_array_set_size(pipeline->threads, 1);
}

void pipeline_drop_stacks(struct pipeline *pipeline)
{
    profile_drop_stacks(pipeline->profile);
    g_array_set_size(pipeline->levels, pipeline->depth = 0);
}

void pipeline_drop_locations(struct pipeline *pipeline, const GPtrArray *held)
{
    profile_drop_locations(pipeline->profile, held);
    locator_forget_locations(pipeline->locator);
    memset(pipeline->cuts, 0, sizeof pipeline->cuts);
    memset(pipeline->waits, 0, sizeof pipeline->waits);
}

static struct level innermost(const struct pipeline *pipeline)
{
    return pipeline->depth ? g_array_index(pipeline->levels, struct level, pipeline->depth - 1)
                           : (struct level){};
}

static void descend(struct pipeline *pipeline, u32 location, u64 frame)
{
    GArray *levels = pipeline->levels;
    u32 depth = pipeline->depth;
    if (depth == levels->len || g_array_index(levels, struct level, depth).location != location) {
        struct stack stack = {innermost(pipeline).stack, location};
        g_array_set_size(levels, depth + 1);
        g_array_index(levels, struct level, depth) =
            (struct level){location, profile_add_stack(pipeline->profile, stack), 0};
    }
    g_array_index(levels, struct level, pipeline->depth++).frame = frame;
}

static void descend_into_cut(struct pipeline *pipeline, enum cut cut)
{
    if (!pipeline->cuts[cut])
        pipeline->cuts[cut] = profile_add_cut(pipeline->profile, cut_reason(cut));
    descend(pipeline, pipeline->cuts[cut], 0);
}

static void descend_into_kernel(struct pipeline *pipeline, const struct kernel_stack *kernel)
{
    if (kernel->is_cut)
        descend_into_cut(pipeline, CUT_KERNEL_DEPTH);
    u32 count = kernel->count && locator_is_kernel_hidden(pipeline->locator) ? 1 : kernel->count;
    while (count-- > 0)
        descend(pipeline, locator_kernel_location(pipeline->locator, kernel->frames[count]), 0);
}

u32 pipeline_stack(struct pipeline *pipeline, const struct process *process, u64 time,
                   const struct walk *walk, const struct kernel_stack *kernel)
{
    pipeline->depth = walk ? pipeline->kept_levels : 0;
    pipeline->version = process->version;
    if (walk && walk->cut)
        descend_into_cut(pipeline, walk->cut);
    for (u32 i = walk ? walk->count : 0; i-- > 0;) {
        const struct walk_frame *frame = &walk->frames[i];
        u32 location = locator_user_location(pipeline->locator, process, frame, time);
        bool is_settled = frame->site->location && !frame->site->contradicts_table;
        descend(pipeline, location, is_settled ? frame->frame : 0);
    }
    if (kernel)
        descend_into_kernel(pipeline, kernel);
    return innermost(pipeline).stack;
}

u32 pipeline_missing_stack(struct pipeline *pipeline, enum cut cut)
{
    pipeline->depth = 0;
    descend_into_cut(pipeline, cut);
    return innermost(pipeline).stack;
}

bool pipeline_passes_through(struct pipeline *pipeline, const struct kernel_stack *kernel,
                             const char *const *prefixes)
{
    const struct profile *profile = pipeline->profile;
    for (u32 i = 0; i < kernel->count; i++) {
        u32 frame = profile_frame_of(profile,
                                     locator_kernel_location(pipeline->locator, kernel->frames[i]));
        for (const char *const *prefix = prefixes; *prefix; prefix++)
            if (g_str_has_prefix(profile_string(profile, profile_frame(profile, frame)->name),
                                 *prefix))
                return true;
    }
    return false;
}

static u32 add_wait(struct pipeline *pipeline, u32 stack, enum activity activity)
{
    u32 *location = &pipeline->waits[activity];
    if (!*location)
        *location = profile_add_wait(
            pipeline->profile, activity == ACTIVITY_SLEEPING ? "sleeping" : "waiting for a CPU");
    return profile_add_stack(pipeline->profile, (struct stack){stack, *location});
}

void pipeline_store(struct pipeline *pipeline, const struct task_label *task,
                    const struct raw_sample *sample)
{
    struct sample stored = {.time = sample->time - MIN(sample->time, pipeline->start_time),
                            .weight = sample->weight,
                            .stack = sample->activity == ACTIVITY_RUNNING
                                         ? sample->stack
                                         : add_wait(pipeline, sample->stack, sample->activity),
                            .thread = find_thread(pipeline, task),
                            .event = sample->event ? sample->event : pipeline->event,
                            .flags = sample->is_walked_in_kernel ? SAMPLE_WALKED_IN_KERNEL : 0};
    g_array_append_val(pipeline->profile->samples, stored);
}
