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

/*
 * Returns where its digits end, or nullptr if there are none. perf gives a task that is gone the id
 * -1.
 */
static const char *take_number(const char *at, u64 *number)
{
    if (at[0] == '-' && at[1] == '1')
        at++;
    const char *start = at;
    for (*number = 0; g_ascii_isdigit(*at); at++)
        *number = *number * 10 + (u64)(*at - '0');
    return at > start && at - start < 20 ? at : nullptr;
}

static bool is_number(struct word word, u64 *number)
{
    return take_number(word.start, number) == word.end;
}

static bool is_time(struct word word, u64 *time)
{
    u64 seconds = 0, fraction = 0;
    const char *point = word.end[-1] == ':' ? take_number(word.start, &seconds) : nullptr;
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
           take_number(word.start + 1, &(u64){}) == word.end - 1;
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

static bool is_cpu_or_ids(struct word word)
{
    return is_cpu(word) || is_ids(word, &(struct heading){});
}

static bool is_made_of(struct word word, const char *characters)
{
    return word.start + strspn(word.start, characters) == word.end;
}

static bool is_address(struct word word)
{
    return word.width >= ADDRESS_WIDTH && is_made_of(word, "0123456789abcdef");
}

static bool is_event(struct word word)
{
    return word.end[-1] == ':' && word.end - word.start > 1;
}

/* Of -F tod, which the time of day follows. */
static bool is_date(struct word word)
{
    return word.end - word.start == 10 && word.start[4] == '-' && word.start[7] == '-' &&
           is_made_of(word, "0123456789-");
}

/* Names are padded only where samples have no call chains. */
static bool ends_padded_name(const struct word *words, size_t count)
{
    size_t indent = words->width - (size_t)(words->end - words->start);
    return indent && indent + (size_t)(words[count - 1].end - words->start) == NAME_WIDTH &&
           !g_ascii_isdigit(*words->start);
}

/* -F misc adds one of a few capitals after the CPU. */
static bool is_mode(struct word before, struct word word)
{
    return is_made_of(word, "KUHGgMESp") && is_cpu_or_ids(before);
}

/* Of the words before the time or the event, from the last. What is left is the name. */
static void parse_task(const struct word *words, size_t count, struct heading *heading)
{
    if (count && !heading->has_time && words[count - 1].width + (count == 1) > PERIOD_WIDTH &&
        !ends_padded_name(words, count) && is_number(words[count - 1], &heading->period)) {
        heading->has_period = true;
        count--;
    }
    if (count > 1 && is_date(words[count - 2]))
        count -= 2;
    if (count > 2 && is_mode(words[count - 2], words[count - 1]))
        count--;
    if (count && is_cpu(words[count - 1]))
        count--;
    if (count && !ends_padded_name(words, count) && is_ids(words[count - 1], heading))
        count--;
    if (count)
        heading->name =
            (struct bytes){(const u8 *)words->start, (size_t)(words[count - 1].end - words->start)};
}

/* Each of these gives the index of a word, or `count` if there is none. */
static size_t find_time(const struct word *words, size_t count, u64 *time)
{
    for (size_t i = 0; i < count; i++)
        if (is_time(words[i], time))
            return i;
    return count;
}

/* A name that has a word with a colon is told from the event by the number before that. */
static size_t find_event(const struct word *words, size_t count)
{
    size_t found = count;
    for (size_t i = 0; i < count && !is_address(words[i]); i++) {
        if (!is_event(words[i]))
            continue;
        if (i && is_cpu_or_ids(words[i - 1]))
            return i;
        bool is_tracepoint = strchr(words[i].start, ':') < words[i].end - 1;
        bool is_last = i + 1 == count || is_address(words[i + 1]);
        if (found == count && (is_last || is_tracepoint))
            found = i;
    }
    return found;
}

/* A first word that looks like an address is a name, unless it is padded and more follows. */
static size_t find_address(const struct word *words, size_t count, size_t indent)
{
    for (size_t i = indent && count > 1 ? 0 : 1; i < count; i++)
        if (is_address(words[i]))
            return i;
    return count;
}

bool heading_parse(const char *text, size_t indent, struct heading *heading)
{
    struct word words[WORDS_MAX];
    size_t count = split(text, indent, words);
    *heading = (struct heading){};
    size_t at = find_time(words, count, &heading->time);
    heading->has_time = at < count;
    if (at == count)
        at = find_event(words, count);
    if (at == count)
        at = find_address(words, count, indent);
    parse_task(words, at, heading);
    if (heading->has_time) {
        at++;
        heading->has_period =
            at < count && words[at].width < ADDRESS_WIDTH && is_number(words[at], &heading->period);
        at += heading->has_period;
    }
    if (at < count && is_event(words[at])) {
        heading->event = (struct bytes){(const u8 *)words[at].start,
                                        (size_t)(words[at].end - words[at].start) - 1};
        at++;
    }
    for (; at < count; at++)
        heading->frame = is_address(words[at]) ? words[at].start : heading->frame;
    return heading->has_time || heading->event.size;
}
