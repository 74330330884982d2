#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/timelines.h"
#include "views/info.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Whatever a reader lets through, the writers have to cope with. */
static inline void write_every_way(struct profile *profile)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    owned(quality) quality = quality_of(profile);
    info_write(out, profile, quality);
    info_write_json(out, profile, quality);
    owned(calltree) tree =
        calltree_new(profile, &(struct calltree_options){WEIGH_VALUE, .keeps_leaves = true,
                                                         .shows_lines = true});
    folded_write(out, tree);
    speedscope_write(out, tree);
    firefox_write(out, tree);
    chrome_write(out, tree);
    g_autoptr(GArray) sums = pprof_sum(profile, true);
    g_bytes_unref(pprof_write(profile, (const struct sample *)sums->data, sums->len, &(size_t){}));
}
