/* Built twice, with other names and frame sizes, into code of the same size. */
#include "program.h"

#ifndef ENTRY
#define ENTRY first_entry
#define WORK first_work
#define FRAME_SIZE 256
#endif

KEEP static void WORK(void)
{
    char frame[FRAME_SIZE];
    __asm__ volatile("" : : "r"(frame) : "memory");
    FOR_MS(20)
    for (volatile int i = 0; i < 50000; i++)
        continue;
}

void ENTRY(void);

KEEP void ENTRY(void)
{
    WORK();
    NO_TAIL_CALL();
}
