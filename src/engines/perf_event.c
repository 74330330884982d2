#include "engines/perf_event.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scope.h"

int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool fail_to_open_event(GError **error, const char *what)
{
    if (errno == EACCES || errno == EPERM)
        return fail(error, "perf_event_open refused %s: run wick with sudo", what);
    return fail_errno(error, "perf_event_open failed for %s", what);
}

static size_t mapped_size(const struct perf_ring *ring)
{
    return (size_t)getpagesize() + ring->size;
}

bool perf_ring_map(struct perf_ring *ring, size_t size, GError **error)
{
    ring->size = size;
    void *memory = mmap(NULL, mapped_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return fail_errno(error, "cannot map a perf ring of %zu KiB", size >> 10);
    ring->header = memory;
    return true;
}

void perf_ring_clear(struct perf_ring *ring)
{
    if (ring->header)
        munmap(ring->header, mapped_size(ring));
    fd_clear(&ring->fd);
}

size_t perf_ring_drain(struct perf_ring *ring, void (*take)(void *context, struct bytes record),
                       void *context)
{
    const u8 *data = (const u8 *)ring->header + ring->header->data_offset;
    u64 first = ring->header->data_tail, tail = first;
    u64 head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
    while (tail < head) {
        /* Records are aligned to 8 bytes, so a header never wraps. */
        size_t offset = tail % ring->size, before_end = ring->size - offset;
        size_t size = ((const struct perf_event_header *)(data + offset))->size;
        g_autofree u8 *joined = size > before_end ? g_malloc(size) : NULL;
        if (joined) {
            memcpy(joined, data + offset, before_end);
            memcpy(joined + before_end, data, size - before_end);
        }
        take(context, (struct bytes){joined ? joined : data + offset, size});
        tail += size;
    }
    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_SEQ_CST);
    u64 used = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE) - first;
    return ring->size - MIN(used, ring->size);
}
