/* Call chains with awkward frames, in one thread. */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "program.h"

KEEP static void middle(long ms)
{
    burn(ms);
    NO_TAIL_CALL();
}

KEEP static void plain(void)
{
    middle(200);
    NO_TAIL_CALL();
}

KEEP static int compare(const void *left, const void *right)
{
    burn(20);
    return *(const int *)left - *(const int *)right;
}

KEEP static void callback(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2};
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    NO_TAIL_CALL();
}

KEEP static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        burn(200);
    NO_TAIL_CALL();
}

KEEP static void deep(void)
{
    recurse(2000);
    NO_TAIL_CALL();
}

KEEP static void very_deep(void)
{
    recurse(10000);
    NO_TAIL_CALL();
}

KEEP static void big_frame(int depth, size_t touched)
{
    char buffer[70000];
    memset(buffer, 1, touched);
    __asm__ volatile("" : : "r"(buffer) : "memory");
    if (depth > 1)
        big_frame(depth - 1, touched);
    else
        burn(200);
    NO_TAIL_CALL();
}

KEEP static void untouched_pages(void)
{
    big_frame(60, 0);
    NO_TAIL_CALL();
}

/* More than one part of a spill holds. */
KEEP static void touched_pages(void)
{
    big_frame(50, 70000);
    NO_TAIL_CALL();
}

static volatile sig_atomic_t is_handled;

KEEP static void handler(int)
{
    burn(200);
    is_handled = 1;
}

KEEP static void wait_for_signal(void)
{
    while (!is_handled)
        continue;
}

static inline __attribute__((always_inline)) void be_interrupted(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, nullptr);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, nullptr);
    wait_for_signal();
    NO_TAIL_CALL();
}

KEEP static void signalled(void)
{
    be_interrupted(0);
}

KEEP static void alternate_stack(void)
{
    static char stack[65536];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr);
    be_interrupted(SA_ONSTACK);
}

KEEP static void ignore(int)
{
}

KEEP static void many_signals(void)
{
    signal(SIGUSR2, ignore);
    FOR_MS(500)
    raise(SIGUSR2);
}

KEEP __attribute__((noreturn)) static void never_returns(void)
{
    burn(200);
    _exit(0);
}

KEEP static void ends_in_call(void)
{
    never_returns();
}

KEEP static void realign(size_t size)
{
    __attribute__((aligned(256))) char aligned[256];
    char *dynamic = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(dynamic) : "memory");
    middle(200);
    NO_TAIL_CALL();
}

KEEP static void realigned(void)
{
    realign(1000);
    NO_TAIL_CALL();
}

KEEP static void vdso(void)
{
    struct timespec now;
    FOR_MS(200)
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void imports(void)
{
    FOR_MS(400)
    for (int i = 0; i < 1000; i++) {
        const char *volatile text = "";
        volatile size_t length = strlen(text);
        (void)length;
    }
}

/* A timer hardly ever lands on a stub, so this has the stub's page fault, which takes a while. */
KEEP __attribute__((aligned(4096))) static void stubs(void)
{
    uintptr_t stub = 0;
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
    FOR_MS(300)
    {
        const char *volatile text = "";
        madvise((void *)(stub & -4096UL), 4096, MADV_DONTNEED);
        volatile size_t length = strlen(text);
        (void)length;
    }
    __asm__ volatile(".fill 4096, 1, 0x90");
}

static ucontext_t main_context, coroutine_context;

KEEP static void coroutine_body(void)
{
    for (int i = 0; i < 10; i++) {
        middle(20);
        swapcontext(&coroutine_context, &main_context);
    }
}

KEEP static void coroutine(void)
{
    enum {
        STACK_SIZE = 65536
    };
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    coroutine_context.uc_link = &main_context;
    makecontext(&coroutine_context, coroutine_body, 0);
    for (int i = 0; i < 11; i++)
        swapcontext(&main_context, &coroutine_context);
    free(coroutine_context.uc_stack.ss_sp);
}

KEEP static void switch_back(void)
{
    for (;;)
        swapcontext(&coroutine_context, &main_context);
}

KEEP static void switching(void)
{
    static char stack[65536];
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine_context, switch_back, 0);
    FOR_MS(500)
    for (int i = 0; i < 1000; i++)
        swapcontext(&main_context, &coroutine_context);
}

KEEP static void in_kernel(void)
{
    static char buffer[1 << 16];
    FILE *zeros = fopen("/dev/urandom", "r");
    if (!zeros)
        abort();
    FOR_MS(200)
    if (read(fileno(zeros), buffer, sizeof buffer) < 0)
        abort();
    fclose(zeros);
}

/* Leaves a secret all over its stack. */
KEEP static void secret(void)
{
    static const char scrambled[] = "IVOUFS3.QBTTXPSE";
    char words[256][16];
    for (size_t i = 0; i < sizeof words; i++)
        words[i / 16][i % 16] = (char)(scrambled[i % 16] - 1);
    __asm__ volatile("" : : "r"(words) : "memory");
    middle(200);
    NO_TAIL_CALL();
}

__attribute__((constructor)) KEEP static void before_main(void)
{
    if (getenv("BURN_BEFORE_MAIN"))
        burn(200);
    NO_TAIL_CALL();
}

SCENARIOS(SCENARIO(plain), SCENARIO(callback), SCENARIO(deep), SCENARIO(very_deep),
          SCENARIO(untouched_pages), SCENARIO(touched_pages), SCENARIO(signalled),
          SCENARIO(alternate_stack), SCENARIO(many_signals), SCENARIO(ends_in_call),
          SCENARIO(realigned), SCENARIO(vdso), SCENARIO(imports), SCENARIO(stubs),
          SCENARIO(coroutine), SCENARIO(switching), SCENARIO(in_kernel), SCENARIO(secret))
