#include "engines/perf/collector.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/search.h"
#include "base/turns.h"

/* Even an empty batch tells how far time has come. */
constexpr u64 LONGEST_SILENCE = 50 * MILLISECOND;

enum {
    SMALLEST_RING = 128 << 10,
    LARGEST_RING = 8 << 20,
    ALL_RINGS = 128 << 20,
    BACKLOG_MAX = 256 << 20,
    RECORD_MAX = 1 << 16,
};

struct collector {
    struct collector_options options;
    struct rings *rings;
    struct event_set *events;
    GAsyncQueue *batches;
    int ready, stop; /* eventfds */
    GThread *thread;
    size_t backlog; /* atomic: the bytes in all batches */

    GMutex lock; /* of the rest, and of the rings and events */
    struct sizer sizer;
    bool is_on, has_overflowed;
    struct batch *batch;
    u64 last_sent;
    u64 overflow, dropped; /* samples that found no room in a ring, and in the backlog */
};

static void clear_entry(void *entry)
{
    g_free(((struct batch_entry *)entry)->reading);
}

void batch_free(struct batch *batch)
{
    g_array_unref(batch->entries);
    g_free(batch);
}

static struct batch *batch_new(void)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->entries = g_array_new(false, false, sizeof(struct batch_entry));
    g_array_set_clear_func(batch->entries, clear_entry);
    return batch;
}

/* The kind after those of the sources is that of switches. */
static u32 sampling_kinds(const struct collector *collector)
{
    return collector->options.source_count * COPY_SIZES;
}

static u32 wanted_kinds(const struct collector *collector)
{
    u32 wanted = (u32)collector->options.follows_switches << sampling_kinds(collector);
    for (u32 source = 0; source < collector->options.source_count; source++)
        wanted |= 1U << (source * COPY_SIZES + collector->sizer.level);
    return collector->is_on ? wanted : 0;
}

static void add(struct batch *batch, struct reading *reading)
{
    struct batch_entry entry = {reading->time, reading};
    g_array_append_val(batch->entries, entry);
    batch->size += sizeof *reading + reading->stack_size;
}

static void add_loss(struct collector *collector, u64 time)
{
    add(collector->batch,
        g_memdup2(&(struct reading){READING_LOST, .time = time}, sizeof(struct reading)));
}

struct draining {
    struct collector *collector;
    u64 last_time;
    bool is_full; /* the backlog is */
};

/* A later record stays behind, since another CPU's ring may yet get one that comes before it. */
static bool take_record(void *context, struct bytes record)
{
    struct draining *draining = context;
    struct collector *collector = draining->collector;
    if (reading_time_of(record) > collector->batch->until)
        return false;
    g_autofree struct reading *reading = reading_new(record, collector->options.sources);
    int kind = event_set_kind_of(collector->events, reading->id, reading->tid, reading->time);
    draining->last_time = reading->time;
    if (kind < 0 || reading->type >= READING_LOST)
        return true;
    reading->kind = (u32)kind;
    if (reading->type == READING_SAMPLE)
        sizer_see(&collector->sizer, reading);
    if (draining->is_full)
        collector->dropped += reading->type == READING_SAMPLE;
    else
        add(collector->batch, g_steal_pointer(&reading));
    return true;
}

static void send_batch(struct collector *collector)
{
    struct batch *batch = collector->batch;
    array_sort_by_address(batch->entries);
    collector->last_sent = batch->until;
    __atomic_add_fetch(&collector->backlog, batch->size, __ATOMIC_RELAXED);
    g_async_queue_push(collector->batches, batch);
    eventfd_write(collector->ready, 1);
    collector->batch = batch_new();
}

static void collect(struct collector *collector, bool must_send)
{
    u64 now = collector->batch->until = clock_now();
    struct draining draining = {collector, collector->last_sent,
                                __atomic_load_n(&collector->backlog, __ATOMIC_RELAXED) >
                                    BACKLOG_MAX};
    if (draining.is_full)
        add_loss(collector, collector->last_sent);
    size_t fullest = 0, size = rings_size(collector->rings);
    for (guint i = 0; i < rings_count(collector->rings); i++) {
        size_t used = rings_drain(collector->rings, i, take_record, &draining);
        fullest = MAX(fullest, used);
        /* The kernel tells of a loss only with the next record that fits, which may never come. */
        if (used + RECORD_MAX >= size) {
            collector->has_overflowed = true;
            add_loss(collector, draining.last_time);
        }
    }
    if (must_send || collector->batch->entries->len ||
        now - collector->last_sent >= LONGEST_SILENCE)
        send_batch(collector);
    sizer_adjust(&collector->sizer, fullest, size, now);
    event_set_switch(collector->events, wanted_kinds(collector));
}

static void *work(void *context)
{
    struct collector *collector = context;
    ask_for_short_turns();
    struct pollfd fds[] = {{collector->stop, POLLIN}, {rings_fd(collector->rings), POLLIN}};
    struct timespec interval = timespec_of(MIN(collector->options.interval, LONGEST_SILENCE));
    while (ppoll(fds, G_N_ELEMENTS(fds), &interval, nullptr) <= 0 || !fds[0].revents) {
        g_mutex_lock(&collector->lock);
        collect(collector, false);
        g_mutex_unlock(&collector->lock);
    }
    return nullptr;
}

static struct event_set *open_events(const struct collector *collector, GError **error)
{
    const struct collector_options *options = &collector->options;
    struct perf_event_attr kinds[SOURCES_MAX * COPY_SIZES + 1];
    u32 count = 0;
    for (; count < sampling_kinds(collector); count++) {
        kinds[count] = options->sources[count / COPY_SIZES];
        readings_ask_for_stacks(&kinds[count], copy_sizes[count % COPY_SIZES]);
    }
    if (options->follows_switches)
        readings_ask_for_switches(&kinds[count++]);
    for (u32 kind = 0; kind < count; kind++)
        kinds[kind].disabled = !(wanted_kinds(collector) >> kind & 1);
    return event_set_open(options->selection, kinds, count, collector->rings, error);
}

struct collector *collector_new(const struct collector_options *options, GError **error)
{
    owned(collector) collector = g_new(struct collector, 1);
    *collector = (struct collector){*options,
                                    .batches = g_async_queue_new_full((GDestroyNotify)batch_free),
                                    .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                    .stop = eventfd(0, EFD_CLOEXEC),
                                    .is_on = options->starts_at_exec,
                                    .batch = batch_new()};
    u64 largest = MIN(LARGEST_RING, ALL_RINGS / (u64)sysconf(_SC_NPROCESSORS_ONLN));
    if (!(collector->rings = rings_new((struct span){SMALLEST_RING, largest}, error)) ||
        !(collector->events = open_events(collector, error)))
        return nullptr;
    collector->thread = g_thread_new("wick-collect", work, collector);
    return g_steal_pointer(&collector);
}

void collector_free(struct collector *collector)
{
    eventfd_write(collector->stop, 1);
    g_clear_pointer(&collector->thread, g_thread_join);
    g_clear_pointer(&collector->events, event_set_free);
    g_clear_pointer(&collector->rings, rings_free);
    g_async_queue_unref(collector->batches);
    batch_free(collector->batch);
    fd_clear(&collector->ready);
    fd_clear(&collector->stop);
    g_free(collector);
}

void collector_set_sampling(struct collector *collector, bool is_on)
{
    g_mutex_lock(&collector->lock);
    collector->is_on = is_on;
    event_set_switch(collector->events, wanted_kinds(collector));
    if (!is_on)
        collect(collector, true);
    g_mutex_unlock(&collector->lock);
}

int collector_fd(const struct collector *collector)
{
    return collector->ready;
}

struct batch *collector_take(struct collector *collector)
{
    eventfd_read(collector->ready, &(eventfd_t){});
    struct batch *batch = g_async_queue_try_pop(collector->batches);
    if (batch)
        __atomic_sub_fetch(&collector->backlog, batch->size, __ATOMIC_RELAXED);
    if (g_async_queue_length(collector->batches) > 0)
        eventfd_write(collector->ready, 1);
    return batch;
}

u64 collector_count_lost(struct collector *collector)
{
    g_mutex_lock(&collector->lock);
    if (collector->has_overflowed)
        collector->overflow =
            event_set_read(collector->events, (1U << sampling_kinds(collector)) - 1).lost;
    collector->has_overflowed = false;
    u64 lost = collector->dropped + collector->overflow;
    g_mutex_unlock(&collector->lock);
    return lost;
}
