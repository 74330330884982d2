#include "symbols/kallsyms.h"

#include <stdlib.h>

#include "base/scope.h"

u64 kallsyms_base(void)
{
    g_autoptr(FILE) file = fopen("/proc/kallsyms", "re");
    for (char line[1024]; file && fgets(line, sizeof line, file);)
        if (g_str_has_suffix(line, " _stext\n"))
            return strtoull(line, NULL, 16);
    return 0;
}

bool kallsyms_is_core(u64 base, u64 address)
{
    /* Modules lie at a fixed 1 GiB or, without KASLR, 512 MiB into the top 2 GiB. */
    const u64 image_max = 256 << 20, modules = 0xffffffffc0000000;
    return address - base < image_max && address < modules;
}
