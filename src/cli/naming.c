#include "cli/naming.h"

#include "base/clock.h"
#include "base/interrupt.h"

static void wait_for_downloads(struct fetcher *fetcher, bool is_quiet)
{
    bool redraws = !is_quiet && isatty(STDERR_FILENO);
    struct fetch_progress progress;
    const char *announced = nullptr;
    while (!fetcher_wait(fetcher, 200 * MILLISECOND, &progress) && !is_interrupt_pending()) {
        if (is_quiet || !progress.name)
            continue;
        if (redraws)
            fprintf(stderr, "\r\033[Kwick: downloading debug info for %.32s: %.1f of %.1f MB",
                    progress.name, (double)progress.done / 1e6, (double)progress.total / 1e6);
        else if (progress.name != announced)
            cli_say("downloading debug info for %s", progress.name);
        announced = progress.name;
    }
    if (redraws && announced)
        fputs("\r\033[K", stderr);
}

void naming_complete(struct late_names *names, struct profile *profile, bool is_quiet)
{
    late_names_request(names, profile);
    if (late_names_fetcher(names))
        wait_for_downloads(late_names_fetcher(names), is_quiet);
    late_names_apply(names, profile);
}
