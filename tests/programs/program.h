/* What the profiled test programs share. Their functions keep their own frames and names. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

/* After a call, this keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline __attribute__((always_inline)) long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Repeats the statement that follows for this much of the thread's CPU time. */
#define FOR_MS(ms) for (long until = cpu_ms() + (ms); cpu_ms() < until;)

KEEP static void burn(long ms)
{
    FOR_MS(ms)
    for (volatile int i = 0; i < 50000; i = i + 1)
        continue;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs the scenario that the first argument names, straight from main(). */
#define SCENARIOS(...)                                                      \
    int main(int argc, char **argv)                                         \
    {                                                                       \
        static const struct scenario scenarios[] = {__VA_ARGS__};           \
        for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) { \
            if (argc > 1 && strcmp(argv[1], scenarios[i].name) == 0) {      \
                scenarios[i].run();                                         \
                return 0;                                                   \
            }                                                               \
        }                                                                   \
        return 99;                                                          \
    }

#define SCENARIO(function) {#function, function}
