/*
 * A thread's name can hold anything, so the fields are found from the first that ends in a colon
 * and can be told. Numbers that look alike are told apart by the widths that perf pads them to.
 */
#include "formats/perf/heading.h"

#include <glib.h>

#include "base/clock.h"

enum {
    WORDS_MAX = 64,
    PERIOD_WIDTH = 10,
    NAME_WIDTH = 16,
    ADDRESS_WIDTH = 17,
};

struct word {
    const char *start, *end;
    size_t width; /* with the spaces before it */
};

static size_t split(const char *text, size_t indent, struct word *words)
{
    size_t count = 0;
    for (const char *at = text, *last = text - indent; *at && count < WORDS_MAX;
         last = words[count++].end) {
        const char *start = at;
        while (*at && *at != ' ' && *at != '\t')
            at++;
        words[count] = (struct word){start, at, (size_t)(at - last)};
        while (*at == ' ' || *at == '\t')
            at++;
    }
    return count;
}

/* Returns where its digits end, or NULL if there are none. perf gives a task that is gone the id
 * -1. */
static const char *take_number(const char *at, u64 *number)
{
    const char *start = at += at[0] == '-' && at[1] == '1';
    for (*number = 0; g_ascii_isdigit(*at); at++)
        *number = *number * 10 + (u64)(*at - '0');
    return at > start && at - start < 20 ? at : NULL;
}

static bool is_number(struct word word, u64 *number)
{
    return take_number(word.start, number) == word.end;
}

static bool is_time(struct word word, u64 *time)
{
    u64 seconds = 0, fraction = 0;
    const char *point = word.end[-1] == ':' ? take_number(word.start, &seconds) : NULL;
    if (!point || *point != '.' || take_number(point + 1, &fraction) != word.end - 1 ||
        word.end - point > 11)
        return false;
    for (ptrdiff_t digits = word.end - point - 2; digits < 9; digits++)
        fraction *= 10;
    *time = seconds * SECOND + fraction;
    return true;
}

static bool is_cpu(struct word word)
{
    return *word.start == '[' && word.end[-1] == ']' && word.end - word.start > 4 &&
           take_number(word.start + 1, &(u64){0}) == word.end - 1;
}

/* One id alone is the thread's. */
static bool is_ids(struct word word, struct heading *heading)
{
    u64 pid = 0, tid = 0;
    const char *end = take_number(word.start, &tid);
    if (end && *end == '/') {
        pid = tid;
        end = take_number(end + 1, &tid);
    }
    if (end != word.end)
        return false;
    heading->pid = *word.start == '-' ? 0 : (u32)pid;
    heading->tid = *word.start == '-' ? 0 : (u32)tid;
    return true;
}

static bool is_address(struct word word)
{
    return word.width >= ADDRESS_WIDTH &&
           word.start + strspn(word.start, "0123456789abcdef") == word.end;
}

static bool is_event(struct word word)
{
    return word.end[-1] == ':' && word.end - word.start > 1;
}

/* Of -F tod, which the time of day follows. */
static bool is_date(struct word word)
{
    return word.end - word.start == 10 && word.start[4] == '-' && word.start[7] == '-' &&
           strspn(word.start, "0123456789-") == 10;
}

/* Names are padded only where samples have no call chains. */
static bool ends_padded_name(const struct word *words, size_t count)
{
    size_t indent = words->width - (size_t)(words->end - words->start);
    return indent && indent + (size_t)(words[count - 1].end - words->start) == NAME_WIDTH &&
           !g_ascii_isdigit(*words->start);
}

/* Of the words before the time or the event. -F misc adds one of a few capitals after the CPU. */
static void parse_task(const struct word *words, size_t count, struct heading *heading)
{
    if (count && !heading->has_time && words[count - 1].width + (count == 1) > PERIOD_WIDTH &&
        !ends_padded_name(words, count) && is_number(words[count - 1], &heading->period))
        heading->has_period = count--;
    if (count > 1 && is_date(words[count - 2]))
        count -= 2;
    if (count > 2 &&
        words[count - 1].start + strspn(words[count - 1].start, "KUHGgMESp") ==
            words[count - 1].end &&
        (is_cpu(words[count - 2]) || is_ids(words[count - 2], &(struct heading){0})))
        count--;
    count -= count && is_cpu(words[count - 1]);
    count -= count && !ends_padded_name(words, count) && is_ids(words[count - 1], heading);
    if (count)
        heading->name =
            (struct bytes){(const u8 *)words->start, (size_t)(words[count - 1].end - words->start)};
}

/* With no time, a name that has a word with a colon is told from the event by the number before
 * that. */
static size_t find_event(const struct word *words, size_t count)
{
    size_t found = count;
    for (size_t i = 0; i < count && !is_address(words[i]); i++) {
        if (is_event(words[i]) && i &&
            (is_cpu(words[i - 1]) || is_ids(words[i - 1], &(struct heading){0})))
            return i;
        bool is_tracepoint = strchr(words[i].start, ':') < words[i].end - 1,
             is_last = i + 1 == count || is_address(words[i + 1]);
        found = is_event(words[i]) && found == count && (is_last || is_tracepoint) ? i : found;
    }
    return found;
}

bool heading_parse(const char *text, size_t indent, struct heading *heading)
{
    struct word words[WORDS_MAX];
    size_t count = split(text, indent, words), at = 0;
    *heading = (struct heading){0};
    while (at < count && !(heading->has_time = is_time(words[at], &heading->time)))
        at++;
    at = heading->has_time ? at : find_event(words, count);
    size_t task_end = at;
    if (at == count)
        for (task_end = at = 0;
             at < count && !((at || indent) && is_address(words[at]) && (at + 1 < count || at));
             task_end = ++at)
            continue;
    parse_task(words, task_end, heading);
    at += heading->has_time;
    if (heading->has_time && at < count && words[at].width < ADDRESS_WIDTH &&
        is_number(words[at], &heading->period))
        heading->has_period = ++at;
    if (at < count && is_event(words[at])) {
        heading->event = (struct bytes){(const u8 *)words[at].start,
                                        (size_t)(words[at].end - words[at].start) - 1};
        at++;
    }
    for (; at < count; at++)
        heading->frame = is_address(words[at]) ? words[at].start : heading->frame;
    return heading->has_time || heading->event.size;
}
