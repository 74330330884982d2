/*
 * What the tests of `wick trace` probe. Each scenario prints a result that probes must not change.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "program.h"

typedef long routine(long number);
routine padded, zero_padded, nop_padded, has_data, leaf, direct_tail, conditional_tail,
    indirect_tail, loops_to_start, inline_table, locked, marked;

KEEP static void awkward(void)
{
    long sum = 0;
    for (long i = 0; i < 4; i++) {
        padded(i), zero_padded(i), nop_padded(i);
        sum += has_data(i) + direct_tail(i) + conditional_tail(i) + indirect_tail(i) +
               loops_to_start(i) + inline_table(i) + locked(i) + marked(i);
    }
    printf("%ld\n", sum);
}

KEEP __attribute__((cold)) static long rare(long number)
{
    return number * 100;
}

KEEP static long cases(long number)
{
    switch (number) {
    case 0:
        return leaf(3) * 7;
    case 1:
        return leaf(5) - 2;
    case 2:
        return leaf(9) ^ 4;
    case 3:
        return rare(number) + leaf(number) + 1;
    case 4:
        return leaf(8) << 2;
    case 5:
        return leaf(1) + 9;
    default:
        return 0;
    }
}

KEEP static void table(void)
{
    long sum = 0;
    for (long i = 0; i < 7; i++)
        sum += cases(i);
    printf("%ld\n", sum);
}

KEEP static long recurse(long depth)
{
    long below = depth > 1 ? recurse(depth - 1) : 0;
    NO_TAIL_CALL();
    return below + 1;
}

KEEP static void deep(void)
{
    printf("%ld\n", recurse(10000));
}

static jmp_buf escape;

KEEP static void jumper(bool jumps)
{
    if (jumps)
        longjmp(escape, 1);
}

KEEP static void passage(bool jumps)
{
    jumper(jumps);
    NO_TAIL_CALL();
}

KEEP static void jumps(void)
{
    if (!setjmp(escape))
        passage(true);
    passage(false);
    NO_TAIL_CALL();
}

KEEP static void handler(int signal)
{
    leaf(signal);
    NO_TAIL_CALL();
}

KEEP static void interrupted(void)
{
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

/* The handler's stack lies above that of the call which it interrupts. */
KEEP static void signals(void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, nullptr);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, nullptr);
    interrupted();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr);
}

static ucontext_t contexts[2];

KEEP static void yield(int from, long ms)
{
    usleep(ms * 1000);
    swapcontext(&contexts[from], &contexts[!from]);
    NO_TAIL_CALL();
}

KEEP static void coroutine(void)
{
    yield(1, 0);
    setcontext(&contexts[0]);
}

/* The two calls of yield() overlap, and the first to begin is the first to end. */
KEEP static void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){stack, 0, sizeof stack};
    makecontext(&contexts[1], coroutine, 0);
    yield(0, 100);
    leaf(0);
    swapcontext(&contexts[0], &contexts[1]);
}

KEEP static void nap(long ms)
{
    usleep(ms * 1000);
    NO_TAIL_CALL();
}

KEEP static void naps(void)
{
    nap(0);
    nap(60);
    nap(0);
    nap(120);
    NO_TAIL_CALL();
}

KEEP static const char *greet(const char *name, int count, double weight, unsigned long *total,
                              bool is_loud)
{
    *total += strlen(name) + count + (long)weight;
    return is_loud ? "HELLO" : "hello";
}

KEEP static void arguments(void)
{
    /* Nothing has read this page before. */
    static const char far[1 << 18] = {[1 << 17] = 'a', '\033', '\n', '"'};
    unsigned long total = 0;
    puts(greet("world", -3, 2.5, &total, true));
    puts(greet(far + (1 << 17), 7, 0, &total, false));
}

static void *calls_leaf(void *unused)
{
    for (long i = 0; i < 5000; i++)
        leaf(i);
    return unused;
}

KEEP static void threads(void)
{
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], nullptr, calls_leaf, nullptr);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], nullptr);
}

KEEP static void once(void)
{
    leaf(0);
    NO_TAIL_CALL();
}

KEEP static void children(void)
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            leaf(i);
            _exit(execl("/proc/self/exe", "probed", "once", nullptr));
        }
        wait(nullptr);
    }
    leaf(0);
    NO_TAIL_CALL();
}

static void *execs(void *unused)
{
    execl("/proc/self/exe", "probed", "once", nullptr);
    return unused;
}

KEEP static void thread_execs(void)
{
    pthread_create(&(pthread_t){}, nullptr, execs, nullptr);
    pause();
}

__attribute__((noinline)) static int ignores([[maybe_unused]] int unused, int kept)
{
    return printf("%d\n", kept) * 2;
}

KEEP static void drops_arguments(void)
{
    printf("%d\n", ignores(9, 1) + ignores(8, 2));
}

KEEP static void plugin(void)
{
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(getenv("FIRST"), RTLD_NOW);
        ((void (*)(void))dlsym(library, "first_entry"))();
        dlclose(library);
    }
}

KEEP static void measures(void)
{
    size_t (*volatile measure)(const char *) = strlen;
    for (int i = 0; i < 1000; i++)
        measure("some text");
}

/* It makes `depth` calls of itself, and the last calls `last`. */
KEEP static void descend(long depth, void (*last)(void))
{
    depth > 1 ? descend(depth - 1, last) : last();
    NO_TAIL_CALL();
}

static void quits(void)
{
    _exit(0);
}

static void escapes(void)
{
    longjmp(escape, 1);
}

static void dozes(void)
{
    usleep(50000);
}

/* Each of these three has more calls open in all than the kernel has room for. */
KEEP static void abandons(void)
{
    for (int i = 0; i < 30; i++) {
        if (fork() == 0)
            descend(10000, quits);
        wait(nullptr);
    }
    naps();
    NO_TAIL_CALL();
}

static void *escapes_often(void *unused)
{
    for (volatile int i = 30; i > 0; i--) {
        char gap[i << 19];
        __asm__("" : : "r"(gap));
        if (!setjmp(escape))
            descend(10000, escapes);
    }
    naps();
    return unused;
}

static void *descends_far(void *unused)
{
    descend(270000, dozes);
    naps();
    return unused;
}

static void on_large_stack(void *(*work)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 20);
    pthread_create(&thread, &attributes, work, nullptr);
    pthread_join(thread, nullptr);
}

KEEP static void litters(void)
{
    on_large_stack(escapes_often);
    NO_TAIL_CALL();
}

KEEP static void overflows(void)
{
    on_large_stack(descends_far);
    NO_TAIL_CALL();
}

/* The second call lies below the first, which is gone. */
KEEP static void retries(void)
{
    if (!setjmp(escape))
        descend(1, escapes);
    __asm__("" : : "r"(__builtin_alloca(4096)));
    descend(1, dozes);
    NO_TAIL_CALL();
}

static void interrupts(int signal)
{
    siglongjmp(escape, signal);
}

/* A signal ends each loop, often between the jump and the entry. Each place has two. */
KEEP static void breaks_loops(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupts, .sa_flags = SA_NODEFER},
              nullptr);
    for (volatile int i = 1; i <= 40000; i++) {
        char gap[16 * (1 + i / 2)];
        __asm__("" : : "r"(gap));
        if (!sigsetjmp(escape, 0))
            ualarm(60, 0), loops_to_start(1L << 40);
    }
    loops_to_start(100000);
}

/* For each line of its input: m measures, p loads the plugin, c has children, and else one call. */
KEEP static void server(void)
{
    for (char line[16] = ""; puts("ready"), fflush(stdout), fgets(line, sizeof line, stdin);)
        (*line == 'm' ? measures : *line == 'p' ? plugin : *line == 'c' ? children : once)();
}

SCENARIOS(SCENARIO(awkward), SCENARIO(table), SCENARIO(deep), SCENARIO(jumps), SCENARIO(signals),
          SCENARIO(coroutines), SCENARIO(naps), SCENARIO(arguments), SCENARIO(threads),
          SCENARIO(once), SCENARIO(children), SCENARIO(plugin), SCENARIO(measures),
          SCENARIO(server), SCENARIO(thread_execs), SCENARIO(drops_arguments), SCENARIO(abandons),
          SCENARIO(litters), SCENARIO(overflows), SCENARIO(retries), SCENARIO(breaks_loops))
