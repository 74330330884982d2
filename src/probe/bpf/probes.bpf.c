/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The program of every uprobe, and the hooks for new code and for the ends of threads. */
#include <asm/unistd_64.h>
#include <linux/errno.h>
#include <linux/mman.h>

#include "probe/bpf/stream.bpf.h"
#include "probe/bpf/timing.bpf.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/*
 * Has the thread stop for wick, its tracer, before it runs on. SIGURG does nothing should wick be
 * gone by then. Only a thread that blocks it gets the signal that cannot be blocked.
 */
ALWAYS_INLINE void summon_wick(void)
{
    enum {
        SIGNAL_STOP = 19,
        SIGNAL_URGENT = 23
    };
    u32 pid = id_in_namespace(true);
    if (!bpf_map_lookup_elem(&followed, &pid))
        return;
    u32 tid = id_in_namespace(false);
    const struct task_struct *task = bpf_get_current_task_btf();
    if (!task->ptrace)
        return;
    if (bpf_map_update_elem(&summons, &tid, &(bool){true}, BPF_ANY))
        __sync_fetch_and_add(&control.missed_summons, 1);
    else
        bpf_send_signal_thread(task->blocked.sig[0] >> (SIGNAL_URGENT - 1) & 1 ? SIGNAL_STOP
                                                                               : SIGNAL_URGENT);
}

SEC("tp_btf/mmap_lock_released")
int wick_mapped(void)
{
    const struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    if (registers->orig_rax == __NR_mmap && (s64)registers->rax == -ENOSYS &&
        (registers->rdx & PROT_EXEC) && !(registers->r10 & MAP_ANONYMOUS))
        summon_wick();
    return 0;
}

SEC("tp_btf/sched_process_exit")
int wick_exited(void)
{
    end_calls_of(bpf_get_current_pid_tgid());
    return 0;
}

/* The second argument is the id that the thread had before. */
SEC("tp_btf/sched_process_exec")
int wick_replaced(const u64 *arguments)
{
    end_calls_of(bpf_get_current_pid_tgid() >> 32 << 32 | (u32)arguments[1]);
    return 0;
}

static long forget_loop(void *map, const struct slot *slot)
{
    if (bpf_map_delete_elem(map, slot) == 0)
        __sync_fetch_and_add(&control.forgotten_loops, 1);
    return 0;
}

/* A jump changes none of these. */
ALWAYS_INLINE u64 digest_of(const struct pt_regs *registers)
{
    const u64 odd = 0x1000193;
    u64 digest = (registers->rax * odd + registers->rbx) * odd + registers->rcx;
    return ((digest * odd + registers->rdx) * odd + registers->rsi) * odd + registers->rdi;
}

/* A signal between the jump and the entry may never return, and then the mark stays behind. */
static __noinline void mark_loop(const struct slot *slot, u64 digest)
{
    if (bpf_map_update_elem(&loops, slot, &digest, BPF_ANY) == 0)
        return;
    bpf_for_each_map_elem(&loops, forget_loop, nullptr, 0);
    if (bpf_map_update_elem(&loops, slot, &digest, BPF_ANY))
        __sync_fetch_and_add(&control.forgotten_loops, 1);
}

ALWAYS_INLINE bool take_loop(const struct slot *slot, u64 digest)
{
    const u64 *mark = bpf_map_lookup_elem(&loops, slot);
    bool is_loop = mark && *mark == digest;
    if (mark)
        bpf_map_delete_elem(&loops, slot);
    return is_loop;
}

/* From the site to where its indirect jump goes. */
static __noinline s64 find_destination(const struct pt_regs *registers, const struct jump *jump)
{
    u64 values[REG_COUNT], base = jump->base, index = jump->index;
    copy_registers(values, registers);
    u64 target = (base < REG_COUNT ? values[base] : 0) + (u64)(s64)jump->offset +
                 (index < REG_COUNT ? values[index] : 0) * jump->scale;
    if (jump->is_through_memory)
        bpf_probe_read_user(&target, sizeof target, (void *)target);
    return (s64)(target - registers->rip);
}

/* Which of the site's roles this hit has. */
ALWAYS_INLINE u32 judge(const struct pt_regs *registers, const struct site_rule *rule,
                        const struct slot *slot)
{
    u32 roles = rule->roles;
    if (!condition_holds(rule->entry_condition, registers->eflags))
        roles &= ~ROLE_ENTRY;
    if ((roles & ROLE_ENTRY) && rule->has_loops && take_loop(slot, digest_of(registers)))
        roles &= ~ROLE_ENTRY;
    if (!(roles & (ROLE_RETURN | ROLE_LOOP)))
        return roles;
    bool leaves = condition_holds(rule->exit_condition, registers->eflags);
    bool loops_back = condition_holds(rule->jump.condition, registers->eflags);
    if (rule->is_indirect) {
        s64 to = find_destination(registers, &rule->jump);
        leaves = !(to >= rule->parts[0].start && to < rule->parts[0].end) &&
                 !(to >= rule->parts[1].start && to < rule->parts[1].end);
        loops_back = to == rule->entry;
    }
    if ((roles & ROLE_LOOP) && loops_back)
        mark_loop(slot, digest_of(registers));
    return roles & ~(ROLE_LOOP | (leaves ? 0 : ROLE_RETURN));
}

/*
 * A goroutine changes threads, and its stack moves. So a call's place is its distance from the top.
 */
ALWAYS_INLINE void find_goroutine(const struct pt_regs *registers, struct slot *slot)
{
    u64 g = registers->r14;
    struct span stack;
    bpf_probe_read_user(&stack, sizeof stack, (void *)g);
    if (!span_has(stack, slot->place)) {
        const struct task_struct *task = bpf_get_current_task_btf();
        read_word(nullptr, task->thread.fsbase - WORD, &g);
        bpf_probe_read_user(&stack, sizeof stack, (void *)g);
    }
    if (span_has(stack, slot->place))
        *slot =
            (struct slot){g ^ slot->thread >> 32 << 47, (1ULL << 47) - (stack.end - slot->place)};
}

/* The bytes, or hits, that a hit stands for; 0 unless it is to be a sample. */
ALWAYS_INLINE u64 weigh(const struct pt_regs *registers, const struct site_rule *rule)
{
    enum {
        NURSERY_BLOCK = 4096,
        FINE_SAMPLES = 192
    };
    u64 amount = 1, limit = 0;
    if (rule->roles & ROLE_ALLOCATION) {
        read_word(nullptr, registers->r13 + (u64)rule->parameter, &limit);
        amount = limit && registers->r12 > limit ? NURSERY_BLOCK : 0;
    } else if (rule->roles & ROLE_LARGE_ALLOCATION) {
        amount =
            registers->rsi < (u64)rule->parameter || !rule->parameter ? registers->rsi * WORD : 0;
    }
    struct meter *meter = bpf_map_lookup_elem(&meters, &(u32){});
    if (!meter || !amount || (meter->total += amount) < meter->next_sample)
        return 0;
    amount = meter->total - meter->last_sample;
    u64 period = meter->total / FINE_SAMPLES;
    period = period < settings.period           ? settings.period
             : period < settings.longest_period ? period
                                                : settings.longest_period;
    /* An uneven period keeps out of step with the program's own. */
    meter->last_sample = meter->total;
    meter->next_sample = meter->total + period / 2 + bpf_get_prandom_u32() % (period | 1);
    return amount;
}

/* Returns 0, so that perf records nothing itself. */
SEC("uprobe")
int wick_hit(struct pt_regs *registers)
{
    u32 site = (u32)bpf_get_attach_cookie(registers);
    struct site_rule *rule = bpf_map_lookup_elem(&sites, &site);
    if (!rule)
        return 0;
    if (rule->roles & ROLE_RESOLVER) {
        if (!rule->resolved) {
            rule->resolved = (s64)(registers->rax - registers->rip);
            summon_wick();
        }
        return 0;
    }
    struct slot slot = {bpf_get_current_pid_tgid(), registers->rsp + rule->depth};
    if (settings.period) {
        u64 weight = control.is_on ? weigh(registers, rule) : 0;
        if (weight)
            send_hit(registers, rule, slot, rule->roles, weight);
        return 0;
    }
    if (rule->is_go)
        find_goroutine(registers, &slot);
    u32 roles = judge(registers, rule, &slot);
    if (!roles || !control.is_on)
        return 0;
    for (int role = 0; role < ROLES_COUNTED; role++)
        if (roles >> role & 1)
            __sync_fetch_and_add(&rule->counts[role], 1);
    if (settings.times && (roles & ROLE_ENTRY))
        begin_call(&slot, rule->function);
    if (settings.times && (roles & ROLE_RETURN))
        end_call(&slot, rule->function);
    if (settings.streams)
        send_hit(registers, rule, slot, roles, 1);
    return 0;
}
