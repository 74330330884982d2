/*
 * Usage: calls FUNCTION COUNT
 * Calls one of three kinds of function, and prints the nanoseconds that a call took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long total;

KEEP static long helper(long number)
{
    return total += number;
}

/* It has no instruction that the kernel emulates. */
KEEP long leaf(long number)
{
    return number * 3 + total;
}

KEEP long saves_registers(long number)
{
    return helper(number) * number;
}

KEEP long tail_calls(long number)
{
    return helper(number + 1);
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long (*volatile function)(long) = strcmp(argv[1], "leaf") == 0         ? leaf
                                      : strcmp(argv[1], "tail_calls") == 0 ? tail_calls
                                                                           : saves_registers;
    long count = strtol(argv[2], nullptr, 10), began = now();
    for (long i = 0; i < count; i++)
        function(i);
    printf("took %ld\n", (now() - began) / count);
}
