#include "engines/capture.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "process/procfs.h"

enum {
    PAGE = 4096,
    WINDOW = 4 * PAGE,
    IMAGE_MAX = 8 << 20,
    /* Mappings that are slow to read are read at most one part in this many of the time. */
    READING_SHARE = 20,
};

/* Sleepers come by the hundred, and one check does for those that are seen together. */
constexpr u64 SLEEPERS_TRUST = 200 * 1000ULL;
constexpr u64 QUICK_READING = 200 * 1000ULL;

struct capture {
    struct pipeline *pipeline;
    struct processes *processes;
    u64 next_reading;

    u32 tid;
    u64 trust; /* in an earlier check of a mapping */
    struct stack_piece window;
    u8 bytes[WINDOW];
};

struct capture *capture_new(struct pipeline *pipeline, struct processes *processes)
{
    struct capture *capture = g_new0(struct capture, 1);
    capture->pipeline = pipeline;
    capture->processes = processes;
    return capture;
}

void capture_free(struct capture *capture)
{
    g_free(capture);
}

static const struct stack_piece *fetch(void *context, u64 address)
{
    struct capture *capture = context;
    u64 start = address & -(u64)PAGE;
    size_t size = process_read_memory(capture->tid, start, capture->bytes, WINDOW);
    if (size)
        capture->window = (struct stack_piece){start, {capture->bytes, size}};
    return size ? &capture->window : nullptr;
}

static struct snapshot begin(struct capture *capture, u32 tid, u64 trust)
{
    capture->trust = trust;
    capture->tid = tid;
    capture->window = (struct stack_piece){};
    return (struct snapshot){.stack = {&capture->window, 1, fetch, capture}};
}

static void read_mappings(struct capture *capture, struct process *process)
{
    u64 began = clock_now();
    g_autoptr(GArray) mappings = procfs_read_mappings(process->pid);
    if (mappings->len) /* else the process has only just gone */
        process_set_mappings(capture->processes, process, mappings);
    u64 took = clock_now() - began;
    capture->next_reading = took > QUICK_READING ? began + took * READING_SHARE : 0;
}

/* Whether each file that the walk passed through is still where it was taken to be. */
static bool rests_on_present_files(const struct capture *capture, const struct process *process,
                                   const struct walk *walk)
{
    u64 now = clock_now(), since = now - 1 - capture->trust;
    for (u32 i = 0; i < walk->count; i++) {
        const struct walk_frame *frame = &walk->frames[i];
        if (i && frame->site->code && frame->site->code == frame[-1].site->code)
            continue;
        struct mapping *mapping = process_find_mapping(process, frame_address(frame->frame));
        if (mapping->is_anonymous || *mapping->path != '/' || mapping->checked_at > since)
            continue;
        if (!procfs_still_maps(capture->tid, mapping) ||
            (mapping->binary && !mapping->is_deleted && !binary_is_at_its_path(mapping->binary)))
            return false;
        mapping->checked_at = now;
    }
    return true;
}

/* Where no records tell of new mappings, the walk is held against /proc while the thread waits. */
static const struct walk *walk_checked(struct capture *capture, struct process *process,
                                       const struct snapshot *snapshot)
{
    struct raw_stack stack = {.snapshot = snapshot};
    const struct walk *walk = pipeline_unwind(capture->pipeline, process, &stack);
    if (process->is_followed)
        return walk;
    bool may_lack_mapping =
        walk->cut != CUT_NONE && walk->cut != CUT_DEPTH && walk->cut != CUT_REGISTER_LOST;
    if (walk->count && !(may_lack_mapping && clock_now() >= capture->next_reading) &&
        rests_on_present_files(capture, process, walk))
        return walk;
    read_mappings(capture, process);
    return pipeline_unwind(capture->pipeline, process, &stack);
}

/* "NUMBER SIX ARGUMENTS SP PC" in a system call, "-1 SP PC" outside one, or "running". */
static bool parse_position(char *text, struct registers *registers)
{
    static const enum reg order[] = {REG_DI, REG_SI, REG_DX, REG_10, REG_8, REG_9, REG_SP, REG_PC};
    char *at = text;
    bool is_in_call = strtol(text, &at, 10) >= 0;
    if (at == text)
        return false;
    for (size_t i = is_in_call ? 0 : G_N_ELEMENTS(order) - 2; i < G_N_ELEMENTS(order); i++) {
        registers->value[order[i]] = strtoull(at, &at, 16);
        registers->known |= REG_BIT(order[i]);
    }
    registers->value[REG_PC] -= is_in_call ? SYSCALL_LENGTH : 0;
    return true;
}

enum glimpse capture_sleeper(struct capture *capture, u32 pid, u32 tid, struct sleeper *sleeper)
{
    struct task_times before, after;
    char text[256];
    if (!tasks_read_times(pid, tid, &before))
        return GLIMPSE_AWAKE;
    if (!tasks_read_file(pid, tid, "syscall", text, sizeof text))
        return errno == EACCES || errno == EPERM ? GLIMPSE_REFUSED : GLIMPSE_AWAKE;
    u64 time = clock_now();
    struct snapshot snapshot = begin(capture, tid, SLEEPERS_TRUST);
    if (!parse_position(text, &snapshot.registers))
        return GLIMPSE_AWAKE;

    /* The kernel's own threads have no user stack. That of a 32-bit program is just below 4 GiB. */
    u64 sp = snapshot.registers.value[REG_SP];
    struct task_status status;
    snapshot.is_32_bit = sp && sp <= G_MAXUINT32 && tasks_read_status(pid, tid, &status) &&
                         status.first_sp <= G_MAXUINT32;
    struct process *process = processes_get(capture->processes, pid);
    const struct walk *walk = sp ? walk_checked(capture, process, &snapshot) : nullptr;
    if (!tasks_read_times(pid, tid, &after) || after.turns != before.turns)
        return GLIMPSE_AWAKE;
    *sleeper = (struct sleeper){
        time, pipeline_stack(capture->pipeline, process, time, walk, nullptr),
        walk ? walk->cut : CUT_NONE, strtol(text, nullptr, 10), snapshot.registers.value[REG_10]};
    return GLIMPSE_TAKEN;
}

bool capture_needs_more_than_images(struct capture *capture, u32 pid)
{
    struct process *process = processes_get(capture->processes, pid);
    if (!process->mappings->len)
        read_mappings(capture, process);
    u64 first =
        process->mappings->len ? g_array_index(process->mappings, struct mapping, 0).span.start : 0;
    const struct site *site =
        locator_site(pipeline_locator(capture->pipeline), process, first | FRAME_EXACT);
    return site && site->code && code_describe(site->code)->runtime;
}

bool capture_image(u32 pid, u32 tid, const struct user_regs_struct *registers,
                   struct stack_image *image)
{
    /* glibc puts a thread's TLS just above its stack. */
    struct task_status status = {};
    u64 top = pid == tid && tasks_read_status(pid, tid, &status) ? status.first_sp + PAGE
                                                                 : registers->fs_base;
    u64 start = registers->rsp - RED_ZONE, size = top - start;
    if (size > IMAGE_MAX)
        return false;
    void *bytes = g_malloc(size);
    size_t copied = process_read_memory(tid, start, bytes, size);
    g_autoptr(GBytes) copy = g_bytes_new_take(bytes, copied);
    if (copied + PAGE < size)
        return false;
    *image = (struct stack_image){start, g_steal_pointer(&copy)};
    return true;
}

u32 capture_stopped(struct capture *capture, u32 pid, u32 tid,
                    const struct user_regs_struct *registers, const struct stack_image *image)
{
    const struct user_regs_struct *from = registers;
    bool is_in_call = (s64)from->orig_rax >= 0 && from->rcx == from->rip;
    struct snapshot snapshot = begin(capture, tid, 0);
    snapshot.registers = (struct registers){
        {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp, from->rsp,
         from->r8, from->r9, from->r10, from->r11, from->r12, from->r13, from->r14, from->r15,
         from->rip - (is_in_call ? SYSCALL_LENGTH : 0)},
        REGS_ALL};
    snapshot.thread_pointer = from->fs_base;
    snapshot.is_32_bit = from->cs != USER_64_BIT_CS;
    if (image) {
        capture->window.address = image->address;
        capture->window.bytes.data = g_bytes_get_data(image->bytes, &capture->window.bytes.size);
        snapshot.stack.fetch = nullptr;
    }
    struct process *process = processes_get(capture->processes, pid);
    const struct walk *walk = walk_checked(capture, process, &snapshot);
    return pipeline_stack(capture->pipeline, process, clock_now(), walk, nullptr);
}
