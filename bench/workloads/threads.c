/*
 * Usage: threads SLEEPERS SPINNERS SECONDS
 * Starts threads that sleep and threads that spin. Its main thread then naps and works in turn, and
 * prints the nanoseconds that each took.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

KEEP static void *sleeper(void *unused)
{
    for (;;)
        pause();
    return unused;
}

KEEP static void *spinner(void *unused)
{
    for (volatile long i = 0;; i++)
        continue;
    return unused;
}

KEEP static long nap(void)
{
    long began = now();
    usleep(70000);
    return now() - began;
}

KEEP static long work(void)
{
    long began = now();
    for (volatile long i = 0; i < 30000000; i++)
        continue;
    return now() - began;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long sleepers = strtol(argv[1], nullptr, 10), spinners = strtol(argv[2], nullptr, 10);
    pthread_t thread;
    for (long i = 0; i < sleepers + spinners; i++)
        pthread_create(&thread, nullptr, i < sleepers ? sleeper : spinner, nullptr);
    long napped = 0, worked = 0, end = now() + strtol(argv[3], nullptr, 10) * 1000000000;
    while (now() < end) {
        napped += nap();
        worked += sleepers || spinners ? 0 : work();
    }
    printf("%ld %ld\n", napped, worked);
    return 0;
}
