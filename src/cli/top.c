/*
 * The view has the terminal to itself. What a command or wick would write there goes to a file, and
 * is shown at the end. The recording goes to another, of which `s` makes a copy.
 */
#include "views/top/top.h"

#include <fcntl.h>

#include "base/clock.h"
#include "cli/input.h"
#include "cli/recorder.h"
#include "sinks/output.h"
#include "views/report.h"

enum {
    DEFAULT_WINDOW = 10,
    CLOSING_ROWS = 8,
    STREAMS = 3,
};

struct watch {
    struct screen *screen;
    struct top *top;
    const char *path; /* to save to */
    int recording, spool;
    int terminal[STREAMS]; /* the streams that were set aside, or -1 */
};

static void give_streams_back(struct watch *watch)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        if (watch->terminal[stream] >= 0)
            dup2(watch->terminal[stream], stream);
        fd_clear(&watch->terminal[stream]);
    }
}

static void watch_clear(struct watch *watch)
{
    g_clear_pointer(&watch->top, top_free);
    g_clear_pointer(&watch->screen, screen_free);
    give_streams_back(watch);
    fd_clear(&watch->recording);
    fd_clear(&watch->spool);
}

static bool open_scratch_file(int *fd, GError **error)
{
    *fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    return *fd >= 0 || fail_errno(error, "cannot make a file in %s", g_get_tmp_dir());
}

static bool set_streams_aside(struct watch *watch, GError **error)
{
    if (!open_scratch_file(&watch->recording, error) || !open_scratch_file(&watch->spool, error))
        return false;
    auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return fail_errno(error, "cannot open /dev/null");
    for (int stream = 0; stream < STREAMS; stream++) {
        if (!isatty(stream))
            continue;
        watch->terminal[stream] = fcntl(stream, F_DUPFD_CLOEXEC, STREAMS);
        /* NOLINTNEXTLINE(*StdCLibraryFunctions): it takes fail_errno() for a success */
        dup2(stream == STDIN_FILENO ? nothing : watch->spool, stream);
    }
    return true;
}

static bool copy(int from, off_t *offset, int to)
{
    char block[1 << 16];
    ssize_t size = 0;
    for (; (size = pread(from, block, sizeof block, *offset)) > 0; *offset += size)
        if (write(to, block, (size_t)size) != size)
            return false;
    return size == 0;
}

static bool save(const struct watch *watch, GError **error)
{
    owned(output) output = output_open(watch->path, OUTPUT_RECORDING, error);
    int fd = output ? output_begin(output, error) : -1;
    return fd >= 0 && (copy(watch->recording, &(off_t){}, fd) ||
                       fail_errno(error, "cannot write %s", watch->path));
}

static void update(void *context, struct profile *profile, const struct quality *quality,
                   guint first, bool is_sampling)
{
    top_update(((struct watch *)context)->top, profile, quality, first, is_sampling);
}

static bool take_keys(void *context, struct recorder *recorder)
{
    struct watch *watch = context;
    enum wish wish = WISH_NOTHING;
    while ((wish = top_listen(watch->top)) == WISH_SAVE) {
        recorder_checkpoint(recorder);
        g_autoptr(GError) error = nullptr;
        g_autofree char *message =
            save(watch, &error) ? g_strconcat("saved ", watch->path, nullptr) : nullptr;
        top_say(watch->top, message ? message : error->message);
    }
    return wish != WISH_QUIT;
}

static void step_aside(void *context)
{
    screen_show(((struct watch *)context)->screen, false);
}

static void list_stacks(void *context, GPtrArray *ids)
{
    top_list_stacks(((struct watch *)context)->top, ids);
}

static int keep_watch(struct watch *watch, struct target *target)
{
    g_autofree char *scratch = g_strdup_printf("/proc/self/fd/%d", watch->recording);
    struct onlooker onlooker = {
        watch->terminal[STDIN_FILENO], watch, update, take_keys, step_aside, list_stacks};
    auto_recorded recorded =
        record_target(target, &(struct record_plan){scratch, .onlooker = &onlooker});
    screen_show(watch->screen, false);
    off_t shown = 0;
    copy(watch->spool, &shown, watch->terminal[STDOUT_FILENO]);
    int status = recorded_end(&recorded);
    give_streams_back(watch);
    copy(watch->spool, &shown, STDOUT_FILENO);

    const struct calltree *tree = recorded.profile ? top_last_tree(watch->top) : nullptr;
    struct report_options options = report_options_for_stdout();
    options.height = CLOSING_ROWS;
    if (tree && tree->nodes->total && !target->is_quiet)
        report_write_functions(stdout, tree, &options);
    return status;
}

static bool check_options(double window, const char *output, GError **error)
{
    if (!(window >= 0 && window < G_MAXINT))
        return fail(error, "--window takes a number of seconds");
    return g_strcmp0(output, "-") != 0 || fail(error, "top saves to a file, and not to stdout");
}

static int run(char **argv)
{
    g_autofree char *output = nullptr;
    double window = DEFAULT_WINDOW;
    const GOptionEntry options[] = {
        {"window", 0, 0, G_OPTION_ARG_DOUBLE, &window,
         "Show this many of the latest seconds (10), or all for 0", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The file that the key s saves to (" DEFAULT_RECORDING ")", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    auto_target target;
    target_init(&target);
    auto_filters filters;
    filters_init(&filters);
    auto_operands operands = {};
    g_autoptr(GError) error = nullptr;
    if (!cli_parse(&top_command, argv,
                   TABLES(options, FILTER_OPTIONS_BUT_EVENT(filters), target.options), &operands,
                   &error) ||
        !target_finish(&target, &operands, &error) || !filters_finish(&filters, &error) ||
        !check_options(window, output, &error))
        return cli_misused(&top_command, error);

    const char *path = output ? output : DEFAULT_RECORDING;
    __attribute__((cleanup(watch_clear))) struct watch watch = {
        .path = path, .recording = -1, .spool = -1, .terminal = {-1, -1, -1}};
    if (!(watch.screen = screen_new(STDIN_FILENO, STDOUT_FILENO, &error)) ||
        !set_streams_aside(&watch, &error))
        return cli_fail(error, target_failure(&target));
    watch.top = top_new(watch.screen, &filters.filter, (u64)(window * SECOND));
    return keep_watch(&watch, &target);
}

const struct cli_command top_command = {
    .name = "top",
    .operands = TARGET_OPERANDS,
    .summary = "Watch a target's functions and flame graph live, in the terminal",
    .examples = "Examples:\n"
                "  wick top -p 4242\n"
                "  sudo wick top -a --window 3\n",
    .run = run,
};
