/* Has what the examples in the docs look for. With three arguments, it runs until it is killed. */
#include <zlib.h>

#include "program.h"

KEEP static void parse_text(void)
{
    for (int i = 0; i < 1000000; i++) {
        void *volatile block = malloc(2000);
        free(block);
    }
}

int main(int argc, char **argv)
{
    for (;;) {
        FOR_MS(100)
        parse_text();
        unsigned char packed[100];
        compress(packed, &(uLongf){sizeof packed}, (const Bytef *)argv[0], 1);
        if (argc <= 3)
            return 0;
    }
}
