/*
 * Usage: brief SLEEPERS
 * Starts threads that sleep, and waits for its input to end. It then starts and joins brief
 * threads, one at a time, and prints the nanoseconds of CPU time that each took.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    BRIEF_THREADS = 1000
};

static long cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *sleeper(void *unused)
{
    pause();
    return unused;
}

static void *brief(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    pthread_t thread;
    for (long i = strtol(argv[1], nullptr, 10); i > 0; i--)
        pthread_create(&thread, nullptr, sleeper, nullptr);
    while (getchar() != EOF)
        continue;
    long began = cpu_time();
    for (int i = 0; i < BRIEF_THREADS; i++) {
        pthread_create(&thread, nullptr, brief, nullptr);
        pthread_join(thread, nullptr);
    }
    printf("%ld\n", (cpu_time() - began) / BRIEF_THREADS);
    return 0;
}
