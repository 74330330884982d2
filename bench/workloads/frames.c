/*
 * Usage: frames DEPTH SECONDS [HZ]
 *
 * Spins at the bottom of a stack of DEPTH frames in all, watching the clock for the moments at
 * which something else had the CPU. It prints the nanoseconds that those took in each second, and
 * the median length of one. With HZ, it also runs a sampling timer that records nothing.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
    OTHER_FRAMES = 5,    /* _start, two of libc's, main and spin */
    SHORTEST_GAP = 2000, /* in cycles */
    GAPS_MAX = 1 << 20,
    FUNCTIONS = 32,
};

static unsigned long long gaps[GAPS_MAX];
static double seconds;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *left, const void *right)
{
    unsigned long long a = *(const unsigned long long *)left,
                       b = *(const unsigned long long *)right;
    return (a > b) - (a < b);
}

/* The first pass lets the profiler settle, and measures the rate of the cycle counter. */
__attribute__((noinline)) static void spin(void)
{
    double cycles_per_second = 0;
    unsigned long long cycles = 1000000000, total = 0;
    size_t count = 0;
    for (int pass = 0; pass < 2; pass++) {
        double began = now();
        total = count = 0;
        for (unsigned long long last = __rdtsc(), end = last + cycles; last < end;) {
            unsigned long long next = __rdtsc();
            if (next - last > SHORTEST_GAP && count < GAPS_MAX)
                total += gaps[count++] = next - last;
            last = next;
        }
        cycles_per_second = (double)cycles / (now() - began);
        cycles = (unsigned long long)(cycles_per_second * seconds);
    }
    qsort(gaps, count, sizeof *gaps, compare);
    double nanoseconds = 1e9 / cycles_per_second;
    size_t middle = count / 2;
    printf("%.0f %.0f\n", (double)total * nanoseconds / seconds,
           (double)gaps[middle] * nanoseconds);
}

static void (*const functions[FUNCTIONS])(long depth);

/* Distinct functions with frames of 32 to 256 bytes, as a real program has. */
#define FUNCTION(a, b)                                          \
    static void function_##a##b(long depth)                     \
    {                                                           \
        char frame[32 * (b) + 16];                              \
        __asm__ volatile("" : : "r"(frame), "i"(a) : "memory"); \
        if (depth > 1)                                          \
            functions[depth % FUNCTIONS](depth - 1);            \
        else                                                    \
            spin();                                             \
        __asm__ volatile("" ::: "memory");                      \
    }
#define NAME(a, b) function_##a##b,
#define EIGHT(DO, a) DO(a, 0) DO(a, 1) DO(a, 2) DO(a, 3) DO(a, 4) DO(a, 5) DO(a, 6) DO(a, 7)
#define ALL(DO) EIGHT(DO, 0) EIGHT(DO, 1) EIGHT(DO, 2) EIGHT(DO, 3)

ALL(FUNCTION)
static void (*const functions[FUNCTIONS])(long depth) = {ALL(NAME)};

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    seconds = strtod(argv[2], nullptr);
    if (argc > 3) {
        struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof timer,
                                        .config = PERF_COUNT_SW_CPU_CLOCK,
                                        .sample_period =
                                            1000000000 / strtoul(argv[3], nullptr, 10)};
        if (syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0) < 0)
            return 1;
    }
    void (*volatile first)(long) = functions[0];
    first(strtol(argv[1], nullptr, 10) - OTHER_FRAMES);
    return 0;
}
