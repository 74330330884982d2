/* A perf map and a jitdump, each as it grows. */
#include "fuzz.h"
#include "symbols/jit_formats.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    owned(jit_symbols) symbols = jit_symbols_new(size & 1);
    struct jitdump dump = {};
    size_t of_map = 0, of_dump = 0;
    for (u64 part = 1; part <= 2; part++) {
        size_t end = size * part / 2;
        struct span when = {part * 100, part * 100 + 99};
        of_map +=
            perf_map_parse(symbols, (struct bytes){data + of_map, end - of_map}, when, when.end);
        of_dump +=
            jitdump_parse(&dump, symbols, (struct bytes){data + of_dump, end - of_dump}, when);
    }
    for (struct cursor words = cursor_over((struct bytes){data, size}); !words.broken;) {
        u64 address = cursor_u64(&words);
        struct jit_match match = jit_symbols_find(symbols, address, (struct span){300, 300});
        if (match.symbol)
            jit_symbols_line(symbols, match.symbol, address);
    }
    return 0;
}
