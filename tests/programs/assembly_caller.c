/* Calls the routine of assembly.S that its argument names. */
#include <dlfcn.h>

#include "program.h"

void decoy(void);

KEEP static void caller(void (*routine)(long), long count)
{
    FOR_MS(200)
    {
        decoy();
        routine(count);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 99;
    caller((void (*)(long))dlsym(RTLD_DEFAULT, argv[1]), strtol(argv[2], nullptr, 10));
    NO_TAIL_CALL();
}
