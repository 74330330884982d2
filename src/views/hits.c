#include "views/hits.h"

#include "base/clock.h"
#include "base/inert.h"
#include "views/text.h"
#include "views/threads.h"

enum {
    INDENT_MAX = 64, /* levels, beyond which the depth is a number */
    /* Without a type, a number is taken for a string only if it points to this much text. */
    SHORTEST_GUESS = 2,
    SMALL_NUMBER = 1 << 20,
};

/* `size` is that of a Go string, which has no end of its own; else the largest. */
static bool add_string(GString *text, const char *string, u64 size, bool is_guess)
{
    size_t length = strnlen(string, MIN(size, STRING_MAX - 1));
    g_autofree char *copy = g_strndup(string, length), *escaped = g_strescape(copy, nullptr);
    if (is_guess &&
        (length < SHORTEST_GUESS || !is_printable_ascii(g_strdelimit(copy, "\n\t", ' '), length)))
        return false;
    bool is_cut = size == G_MAXUINT64 ? length == STRING_MAX - 1 : length < size;
    g_string_append_printf(text, "\"%s\"%s", escaped, is_cut ? "..." : "");
    return true;
}

/* `place` is that of an argument, or ARGUMENTS for the result. */
static void add_value(GString *text, const struct value_type *type, const struct trace_event *event,
                      guint place)
{
    const struct hit_record *record = event->record;
    u64 value = record->values[place], size = G_MAXUINT64;
    unsigned unused = 64 - 8U * type->size;
    bool is_guess = type->kind == VALUE_UNKNOWN, has_string = record->has_string >> place & 1;
    if (event->site->function->is_go) {
        size = record->values[place + 1];
        has_string =
            (has_string || (!size && !is_guess)) && place != ARGUMENTS - 1 && size < SMALL_NUMBER;
    }
    if (has_string && (type->kind == VALUE_STRING || is_guess) &&
        add_string(text, record->strings[place], size, is_guess))
        return;
    if (type->kind == VALUE_UNSEEN)
        g_string_append_c(text, '?');
    else if (type->kind == VALUE_BOOLEAN)
        g_string_append(text, (u8)value ? "true" : "false");
    else if (type->kind == VALUE_SIGNED ||
             (type->kind == VALUE_UNKNOWN && value + SMALL_NUMBER < 2ULL * SMALL_NUMBER))
        g_string_append_printf(text, "%lld", (s64)(value << unused) >> unused);
    else
        g_string_append_printf(text, type->kind == VALUE_UNSIGNED ? "%llu" : "0x%llx",
                               value << unused >> unused);
}

static const struct value_type untyped = {"", "", VALUE_UNKNOWN, WORD};

static void add_arguments(GString *text, const struct signature *signature,
                          const struct trace_event *event)
{
    g_string_append(text, " (");
    for (guint i = 0; i < (signature ? signature->arguments->len : ARGUMENTS); i++) {
        const struct value_type *type =
            signature ? &g_array_index(signature->arguments, struct value_type, i) : &untyped;
        guint place = signature ? type->place : i;
        g_string_append(text, i ? ", " : "");
        if (signature)
            g_string_append_printf(text, "%s%s%s = ", type->type,
                                   *type->name && !g_str_has_suffix(type->type, "*") ? " " : "",
                                   type->name);
        add_value(text, type, event, place);
    }
    g_string_append(text, signature && signature->is_variadic ? ", ...)" : ")");
}

static void add_result(GString *text, const struct signature *signature,
                       const struct trace_event *event)
{
    const struct value_type *type = signature ? &signature->result : &untyped;
    if (type->kind == VALUE_NONE)
        return;
    g_string_append(text, " = ");
    add_value(text, type, event, ARGUMENTS);
}

static void add_stack(GString *text, const struct hit_log *log, const struct trace_event *event)
{
    if (!log->stacks)
        return;
    g_autofree char *frames = threads_describe_stack(
        hit_stacks_profile(log->stacks), hit_stacks_walk(log->stacks, event->record, event->spill));
    g_string_append(text, frames);
}

void hit_log_begin(const struct hit_log *log)
{
    fprintf(log->out, "%12s %7s %-15s %s\n", "TIME(s)", "TID", "THREAD",
            log->is_flow ? "FLOW" : "FUNCTION:WHERE");
}

/* `rest` follows the probe's name, and has the newline. */
static void put_line(const struct hit_log *log, const struct traced_thread *thread, u64 time,
                     u32 depth, const char *arrow, const char *name, const char *rest)
{
    const char *thread_name = thread->task.name.text;
    g_autofree char *inert =
        is_printable_ascii(thread_name, strlen(thread_name)) ? nullptr : make_inert(thread_name);
    time -= MIN(time, log->start_time);
    fprintf(log->out, "%5llu.%06llu %7u %-15s ", time / SECOND, time % SECOND / 1000,
            thread->task.tid, inert ? inert : thread_name);
    if (log->is_flow && depth > INDENT_MAX)
        fprintf(log->out, "%*u %s ", 2 * INDENT_MAX, depth, arrow);
    else if (log->is_flow)
        fprintf(log->out, "%*s%s ", 2 * (int)depth, "", arrow);
    fputs_unlocked(name, log->out);
    fputs_unlocked(rest, log->out);
}

/* An entry waits until its call, or one within it, has turned out to be long enough. */
static void put_entries(const struct hit_log *log, const struct traced_thread *thread,
                        struct open_call *call)
{
    struct open_call *first = call;
    while (log->is_flow && first > (struct open_call *)thread->calls->data && !first[-1].is_shown)
        first--;
    for (; first <= call; first++) {
        if (!first->is_shown && first->text)
            put_line(log, thread, first->start, first->depth, "->", first->function->name,
                     first->text);
        first->is_shown = true;
    }
}

static void take_entry(const struct hit_log *log, const struct trace_event *event, GString *text)
{
    const struct traced_function *function = event->call->function;
    g_string_append(text, log->is_flow ? "" : ":entry");
    if (log->has_arguments)
        add_arguments(text, function->signature, event);
    add_stack(g_string_append_c(text, '\n'), log, event);
    event->call->text = function->entry || log->is_flow ? g_strdup(text->str) : nullptr;
    if (!log->min_duration)
        put_entries(log, event->thread, event->call);
}

static void take_end(const struct hit_log *log, const struct trace_event *event, GString *text)
{
    struct open_call *call = event->call;
    const struct traced_function *function = call ? call->function : event->site->function;
    bool is_return = event->what == HAPPENED_RETURN;
    u64 duration = call ? event->time - MIN(event->time, call->start) : 0;
    if (duration < log->min_duration && !(call && call->is_shown))
        return;
    if (call)
        put_entries(log, event->thread, call);
    if (!function->exit && !log->is_flow)
        return;
    g_string_append(text, is_return && !log->is_flow ? ":return" : "");
    if (is_return && log->has_arguments && !event->site->is_tail_call)
        add_result(text, function->signature, event);
    if (is_return && call)
        g_string_append_printf(text, "  %s", format_duration(duration).text);
    g_string_append(text, !is_return                  ? "  unwound\n"
                          : event->site->is_tail_call ? "  (tail call)\n"
                                                      : "\n");
    if (is_return)
        add_stack(text, log, event);
    put_line(log, event->thread, event->time, call ? call->depth : traced_depth(event->thread),
             "<-", function->name, text->str);
}

void hit_log_write(const struct hit_log *log, const struct trace_event *event)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    if (event->what == HAPPENED_ENTRY) {
        take_entry(log, event, text);
    } else if (event->what != HAPPENED_OFFSET) {
        take_end(log, event, text);
    } else if (!log->min_duration) {
        add_stack(g_string_append_c(text, '\n'), log, event);
        put_line(log, event->thread, event->time, traced_depth(event->thread), " |",
                 event->site->name, text->str);
    }
}
