#include "views/threads.h"

#include "base/inert.h"
#include "views/text.h"

struct group {
    const char *state, *frames;
    GPtrArray *threads;
};

static void group_free(void *pointer)
{
    g_ptr_array_unref(((struct group *)pointer)->threads);
    g_free(pointer);
}

static const char *describe_state(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "in uninterruptible sleep";
    case 'T':
        return "stopped";
    case 't':
        return "stopped by a debugger";
    default:
        return "sleeping";
    }
}

char *threads_describe_stack(const struct profile *profile, u32 stack)
{
    GString *text = g_string_new(stack ? nullptr : "  (it runs only in the kernel)\n");
    for (unsigned number = 0; stack; stack = profile_stack(profile, stack)->caller) {
        u32 location = profile_stack(profile, stack)->location;
        const struct module *module = profile_module_of(profile, location);
        for (u32 id = profile_frame_of(profile, location); id;
             id = profile_frame(profile, id)->inlined_into) {
            const struct frame *frame = profile_frame(profile, id);
            g_string_append_printf(text, "  #%-3u %s%s", number++,
                                   profile_string(profile, frame->name),
                                   frame->inlined_into ? " (inlined)" : "");
            if (frame->file)
                g_string_append_printf(text, " at %s:%u", profile_string(profile, frame->file),
                                       frame->line);
            else if (module->kind == MODULE_FILE && !profile_is_nameless(profile, location))
                g_string_append_printf(text, " in %s",
                                       file_name(profile_string(profile, module->path)));
            g_string_append_c(text, '\n');
        }
    }
    return g_string_free(text, false);
}

static void put_name(FILE *out, const struct task_name *name)
{
    g_autofree char *inert = make_inert(name->text);
    fprintf(out, " (%s)", inert);
}

/* As in "3 threads, sleeping: 41 42 (worker), 45 (timer)". Every id is there to be searched for. */
static void put_group(FILE *out, const struct group *group)
{
    const struct dumped_thread *const *threads = (void *)group->threads->pdata;
    guint count = group->threads->len;
    fprintf(out, "\n%s thread%s, %s:", format_count(count).text, plural(count), group->state);
    for (guint i = 0; i < count; i++) {
        fprintf(out, " %u", threads[i]->task.tid);
        if (i + 1 < count &&
            g_str_equal(threads[i]->task.name.text, threads[i + 1]->task.name.text))
            continue;
        put_name(out, &threads[i]->task.name);
        putc(i + 1 < count ? ',' : '\n', out);
    }
    fputs(group->frames, out);
}

void threads_write(FILE *out, const struct profile *profile, const GArray *threads)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    for (guint i = 0; i < threads->len; i++) {
        const struct dumped_thread *thread = &g_array_index(threads, struct dumped_thread, i);
        char *frames = g_hash_table_lookup(texts, GUINT_TO_POINTER(thread->stack));
        if (!frames)
            g_hash_table_insert(texts, GUINT_TO_POINTER(thread->stack),
                                frames = threads_describe_stack(profile, thread->stack));
        g_autofree char *key = g_strconcat(describe_state(thread->state), frames, nullptr);
        struct group *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(struct group, 1);
            *group = (struct group){describe_state(thread->state), frames, g_ptr_array_new()};
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->threads, (void *)thread);
    }

    const struct task_label *first = &g_array_index(threads, struct dumped_thread, 0).task;
    fprintf(out, "process %u", first->pid);
    put_name(out, &first->process_name);
    fprintf(out, ", %s thread%s\n", format_count(threads->len).text, plural(threads->len));
    for (guint i = 0; i < groups->len; i++)
        put_group(out, groups->pdata[i]);
}
