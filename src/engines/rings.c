#include "engines/rings.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "engines/access.h"
#include "engines/perf_event.h"

struct ring {
    int cpu;
    int owner; /* an event of wick's own that never fires, and so outlasts every target */
    struct perf_event_mmap_page *header;
};

struct rings {
    int epoll;
    size_t size;
    GArray *all;
    u8 joined[1 << 16]; /* for a record that wraps around */
};

static void ring_clear(struct ring *ring)
{
    if (ring->header)
        munmap(ring->header, ring->header->data_offset + ring->header->data_size);
    fd_clear(&ring->owner);
}

/* Sets `is_too_large` if smaller rings may do. */
static bool add_ring(struct rings *rings, int cpu, bool *is_too_large, GError **error)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = true,
                                         .exclude_kernel = true,
                                         .watermark = true,
                                         .wakeup_watermark = (u32)rings->size / 4};
    auto_close int owner = perf_event_open(&attributes, getpid(), cpu, 0);
    if (owner < 0)
        return access_fail_to_open_event(error, &attributes, 0);
    if (epoll_ctl(rings->epoll, EPOLL_CTL_ADD, owner, &(struct epoll_event){.events = EPOLLIN}) !=
        0)
        return fail_errno(error, "cannot watch a perf ring");
    void *memory = mmap(nullptr, (size_t)getpagesize() + rings->size, PROT_READ | PROT_WRITE,
                        MAP_SHARED, owner, 0);
    *is_too_large = memory == MAP_FAILED;
    if (*is_too_large)
        return access_fail_to_map_ring(error);
    struct ring ring = {cpu, fd_steal(&owner), memory};
    g_array_append_val(rings->all, ring);
    return true;
}

struct rings *rings_new(struct span sizes, GError **error)
{
    g_autoptr(GArray) cpus = online_cpus(error);
    if (!cpus)
        return nullptr;
    owned(rings) rings = g_new(struct rings, 1);
    rings->epoll = epoll_create1(EPOLL_CLOEXEC);
    rings->size = 1ULL << (g_bit_storage(MAX(sizes.start, sizes.end)) - 1);
    rings->all = g_array_new(false, false, sizeof(struct ring));
    g_array_set_clear_func(rings->all, (GDestroyNotify)ring_clear);
    while (rings->all->len < cpus->len) {
        bool is_too_large = false;
        g_autoptr(GError) failure = nullptr;
        if (add_ring(rings, g_array_index(cpus, int, rings->all->len), &is_too_large, &failure))
            continue;
        if (!is_too_large || (rings->size /= 2) < sizes.start) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return nullptr;
        }
        g_array_set_size(rings->all, 0);
    }
    return g_steal_pointer(&rings);
}

void rings_free(struct rings *rings)
{
    g_array_unref(rings->all);
    fd_clear(&rings->epoll);
    g_free(rings);
}

size_t rings_size(const struct rings *rings)
{
    return rings->size;
}

guint rings_count(const struct rings *rings)
{
    return rings->all->len;
}

int rings_fd(const struct rings *rings)
{
    return rings->epoll;
}

int rings_owner(const struct rings *rings, guint index)
{
    return g_array_index(rings->all, struct ring, index).owner;
}

bool rings_connect(const struct rings *rings, int event, int cpu)
{
    for (guint i = 0; i < rings->all->len; i++) {
        const struct ring *ring = &g_array_index(rings->all, struct ring, i);
        if (ring->cpu == cpu)
            return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) == 0;
    }
    errno = ENODEV;
    return false;
}

size_t rings_drain(struct rings *rings, guint index, record_taker *take, void *context)
{
    struct perf_event_mmap_page *header = g_array_index(rings->all, struct ring, index).header;
    const u8 *data = (const u8 *)header + header->data_offset;
    u64 first = header->data_tail, tail = first;
    u64 head = __atomic_load_n(&header->data_head, __ATOMIC_ACQUIRE);
    while (tail < head) {
        /* Records are aligned to 8 bytes, so a header never wraps. */
        size_t offset = tail % rings->size, before_end = rings->size - offset;
        struct bytes record = {data + offset,
                               ((const struct perf_event_header *)(data + offset))->size};
        if (record.size > before_end) {
            memcpy(rings->joined, record.data, before_end);
            memcpy(rings->joined + before_end, data, record.size - before_end);
            record.data = rings->joined;
        }
        if (!take(context, record))
            break;
        tail += record.size;
    }
    __atomic_store_n(&header->data_tail, tail, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&header->data_head, __ATOMIC_ACQUIRE) - first;
}
