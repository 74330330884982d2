/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The program that each CPU's perf events run. bpf.c has the theory. */
#include "engines/bpf/maps.bpf.h"
#include "engines/bpf/names.bpf.h"
#include "engines/bpf/spill.bpf.h"
#include "engines/bpf/waits.bpf.h"
#include "engines/bpf/walk.bpf.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/*
 * Moves a return address back into its call, which may be the last instruction of its function. An
 * address at which the kernel was interrupted looks the same, and must stay if it starts a
 * function.
 */
static long point_at_call(u32 index, struct scratch **context)
{
    enum {
        FUNCTION_ALIGNMENT = 16,
        CALL_LENGTH = 5,
        CALL_OPCODE = 0xe8
    };
    u64 *frame = &(*context)->sample.frames[(index + 1) & KERNEL_FRAMES_MAX];
    u8 opcode = CALL_OPCODE;
    if (*frame % FUNCTION_ALIGNMENT == 0)
        bpf_probe_read_kernel(&opcode, 1, (void *)(*frame - CALL_LENGTH));
    *frame -= opcode == CALL_OPCODE;
    return LOOP_GO_ON;
}

ALWAYS_INLINE void walk_kernel_stack(struct bpf_perf_event_data *context, struct scratch *scratch)
{
    long size = bpf_get_stack(context, scratch->sample.frames, KERNEL_FRAMES_MAX * sizeof(u64), 0);
    if (size <= 0)
        return;
    scratch->sample.kernel_frames = (u16)(size / sizeof(u64));
    bpf_loop(scratch->sample.kernel_frames - 1, point_at_call, &scratch, 0);
}

/* In execve, the saved registers belong to the old program until the exec hook has run. */
ALWAYS_INLINE bool has_user_stack(const struct task_struct *task, const struct target *target)
{
    u64 mm = (u64)BPF_CORE_READ(task, mm);
    return !(task->flags & (PF_EXITING | PF_IO_WORKER | PF_USER_WORKER | PF_KTHREAD)) && mm &&
           mm == target->mm;
}

/* Returns whether the sample spilled for want of a rule. */
__noinline int spill_if_needed(struct scratch *scratch)
{
    if (!scratch)
        return false;
    bool spills = settings.always_spills || scratch->haskell_stacks ||
                  (scratch->sample.outcome == OUTCOME_STUCK && !settings.only_frame_pointers);
    if (!spills)
        return false;
    if (scratch->haskell_stacks && scratch->sample.outcome != OUTCOME_STUCK)
        scratch->sample.outcome = OUTCOME_HASKELL;
    scratch->copier.record.header = scratch->sample.header;
    scratch->copier.record.last = scratch->state;
    copy_registers(scratch->copier.record.values, (struct pt_regs *)scratch->saved_registers);
    spill(&scratch->copier);
    return scratch->sample.outcome != OUTCOME_HASKELL;
}

/* Likewise. */
ALWAYS_INLINE bool sample_user_stack(struct scratch *scratch, struct task_struct *task)
{
    struct pt_regs *registers = (struct pt_regs *)scratch->saved_registers;
    static_assert(sizeof *registers == sizeof scratch->saved_registers, "a struct pt_regs");
    bpf_probe_read_kernel(registers, sizeof *registers, (void *)bpf_task_pt_regs(task));
    /* A thread in a system call is at that instruction, which may be the last of its function. */
    if ((s64)registers->orig_rax >= 0 && registers->rcx == registers->rip)
        registers->rip -= SYSCALL_LENGTH;
    u64 frame = (registers->rip & FRAME_ADDRESS_MASK) | FRAME_EXACT;
    scratch->state = (struct rule_state){frame, registers->rsp, registers->rbp, registers->rbx};

    if ((u16)registers->cs != USER_64_BIT_CS) {
        stop_at_first_frame(scratch, OUTCOME_32_BIT);
        return false;
    }
    scratch->stack_top = find_stack_top(task, registers->rsp);
    scratch->go_thread = (struct go_thread){task->thread.fsbase, registers->r14};
    walk_user_stack(scratch);
    return spill_if_needed(scratch);
}

ALWAYS_INLINE void send_sample(struct sample_record *sample, bool has_spilled)
{
    u64 frames = (u64)sample->kernel_frames + sample->user_frames;
    barrier_var(frames);
    if (frames > KERNEL_FRAMES_MAX + settings.max_depth ||
        bpf_ringbuf_output(&ring, sample, sizeof *sample + frames * sizeof(u64),
                           wakeup_flag(has_spilled)))
        __sync_fetch_and_add(&control.lost_samples, 1);
}

/* Returns 0, so that perf writes no sample of its own. */
SEC("perf_event")
int wick_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct target *target = control.is_sampling ? admit(task) : nullptr;
    struct scratch *scratch = target ? own_scratch() : nullptr;
    if (!scratch)
        return 0;
    /* Beside a timer, the only event with a period of 1 is that of switches. */
    u64 period = context->sample_period;
    u32 occasion = settings.follows_waits && period == 1 ? scratch->occasion : OCCASION_EVENT;
    if (occasion == OCCASION_ENDED)
        return 0;

    /*
     * The generation comes first: every mapping that it stands for is then older than the sample.
     */
    u32 generation = TABLE_READ(target->generation);
    struct sample_record *sample = &scratch->sample;
    *sample = (struct sample_record){.header = header_now(RECORD_SAMPLE),
                                     .pid = target->pid,
                                     .tid = thread_id(task, target),
                                     .target = (u32)task->tgid,
                                     .generation = generation,
                                     .moves = target->moves,
                                     .weight = period,
                                     .occasion = (u8)occasion};
    __builtin_memcpy(sample->thread_name, task->comm, sizeof sample->thread_name);
    BPF_CORE_READ_INTO(&sample->process_name, task, group_leader, comm);

    if (!(context->regs.cs & 3))
        walk_kernel_stack(context, scratch);
    send_sample(sample, has_user_stack(task, target) && sample_user_stack(scratch, task));
    return 0;
}
