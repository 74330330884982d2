#include "cli/recorder.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cli/naming.h"
#include "engines/command.h"
#include "engines/engine.h"
#include "profile/recording.h"
#include "sinks/output.h"
#include "views/status.h"
#include "views/summary.h"
#include "views/text.h"

/* The pace of the chores: naming, the status line and, each few ticks, the file. */
#define TICK (100 * MILLISECOND)

enum {
    TICKS_BEFORE_STATUS = 3,
    TICKS_PER_FLUSH = 8,
};

struct recorder {
    const struct target *target;
    struct recorded *result;
    bool keeps_samples;

    struct command *command;
    struct output *output;
    struct pipeline *pipeline;
    struct engine *engine;
    struct recording_writer *writer;
    struct status *status;
    struct late_names *late_names;

    guint counted, flushed; /* of the profile's samples */
    bool is_paused, was_paused;
    u64 cpu_time_at_pause, cpu_time_paused;
};

void recorded_clear(struct recorded *recorded)
{
    g_clear_pointer(&recorded->profile, profile_free);
    g_clear_pointer(&recorded->quality, quality_free);
}

static void recorder_clear(struct recorder *recorder)
{
    g_clear_pointer(&recorder->status, status_free);
    g_clear_pointer(&recorder->late_names, late_names_free);
    g_clear_pointer(&recorder->writer, recording_writer_free);
    g_clear_pointer(&recorder->engine, engine_free);
    g_clear_pointer(&recorder->pipeline, pipeline_free);
    g_clear_pointer(&recorder->output, output_free);
    g_clear_pointer(&recorder->command, command_free);
}

/* wick holds each sampled file open. The command has been forked, and keeps its own limit. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* When the command closes a stream, its other end must see that. */
static void let_go_of(int stream)
{
    auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, stream);
}

static bool start(struct recorder *recorder, const struct command_options *launch, const char *path,
                  GError **error)
{
    const struct target *target = recorder->target;
    struct profile *profile = recorder->result->profile;
    if (launch->sends_stdout_to_stderr && isatty(STDOUT_FILENO))
        return fail(error, "a recording is not text: send stdout to a file or a pipe");
    /* Opening a FIFO can wait, so it comes before signals are blocked. */
    if (!(recorder->output = output_open(path, OUTPUT_RECORDING, error)) ||
        !(recorder->command = command_prepare(launch, error)))
        return false;
    raise_file_limit();

    struct pipeline_options unwinding = {
        (u32)target->max_depth, target->only_frame_pointers, {target->debug_directories, NULL}};
    struct engine_options sampling = {command_pid(recorder->command), (u32)target->frequency,
                                      target->cross_checks};
    recorder->pipeline = pipeline_new(profile, &unwinding);
    recorder->late_names = late_names_new(target->debug_directories);
    if (!(recorder->engine = engine_new(&sampling, recorder->pipeline, error)))
        return false;

    g_autofree char *description = target_describe(target);
    profile->facts.command = profile_add_string(profile, description);
    profile->facts.start_time = clock_read(CLOCK_REALTIME);
    engine_set_sampling(recorder->engine, true);
    return command_start(recorder->command, &recorder->result->status, error);
}

/* The command is none the worse for wick's trouble, and runs on. */
static void give_up_writing(struct recorder *recorder, const GError *error)
{
    status_hide(recorder->status);
    cli_fail(error, STATUS_LAUNCH_FAILURE);
    g_clear_pointer(&recorder->writer, recording_writer_free);
    if (!recorder->keeps_samples)
        engine_stop(recorder->engine);
}

static void take_stock(struct recorder *recorder)
{
    struct profile *profile = recorder->result->profile;
    struct engine_counts counts = engine_counts(recorder->engine);
    /* The two clocks miss different things: the teardown of processes, and those not waited for. */
    u64 cpu_time = MAX(counts.cpu_time, command_end(recorder->command).cpu_time);
    profile->facts.cpu_time =
        (recorder->is_paused ? recorder->cpu_time_at_pause : cpu_time) - recorder->cpu_time_paused;
    profile->facts.duration = counts.elapsed;
    profile->facts.lost = counts.lost_samples;
    quality_add(recorder->result->quality, profile, recorder->counted);
    recorder->counted = profile->samples->len;
}

static void flush(struct recorder *recorder)
{
    struct profile *profile = recorder->result->profile;
    g_autoptr(GError) error = NULL;
    if (recorder->writer &&
        !recording_flush(recorder->writer, profile, recorder->flushed, &error)) {
        g_prefix_error(&error, "%s: ", output_name(recorder->output));
        give_up_writing(recorder, error);
    }
    if (!recorder->keeps_samples)
        g_array_set_size(profile->samples, recorder->counted = 0);
    recorder->flushed = recorder->counted;
}

static void do_chores(struct recorder *recorder, u64 tick, bool flushes)
{
    struct recorded *result = recorder->result;
    bool shows_status = tick >= TICKS_BEFORE_STATUS && !recorder->target->is_quiet;
    locator_collect_names(pipeline_locator(recorder->pipeline), false);
    late_names_request(recorder->late_names, result->profile);
    take_stock(recorder);
    if (flushes)
        flush(recorder);
    if (shows_status) {
        g_autofree char *headline = summary_headline(result->profile, result->quality);
        g_autofree char *line =
            g_strconcat("wick: ", headline, recorder->is_paused ? ", paused" : "", NULL);
        status_show(recorder->status, line);
    }
}

static void toggle_pause(struct recorder *recorder)
{
    recorder->is_paused = !recorder->is_paused;
    recorder->was_paused = true;
    engine_set_sampling(recorder->engine, !recorder->is_paused);
    u64 cpu_time = engine_counts(recorder->engine).cpu_time;
    if (recorder->is_paused)
        recorder->cpu_time_at_pause = cpu_time;
    else
        recorder->cpu_time_paused += cpu_time - recorder->cpu_time_at_pause;
}

/* Returns whether the command is still there. */
static bool handle_events(struct recorder *recorder)
{
    for (;;) {
        switch (command_next_event(recorder->command)) {
        case COMMAND_NO_EVENT:
            return true;
        case COMMAND_ENDED:
            return false;
        case COMMAND_TOGGLE:
            toggle_pause(recorder);
            break;
        case COMMAND_STOPPED:
            engine_drain(recorder->engine);
            do_chores(recorder, 0, true);
            status_hide(recorder->status);
            command_stop_too(recorder->command);
            break;
        }
    }
}

static void run(struct recorder *recorder)
{
    u64 began = clock_now(), tick = 0, flushed_tick = 0;
    for (;;) {
        u64 now = clock_now(), next = began + (tick + 1) * TICK;
        u64 timeout =
            MIN(next - MIN(now, next), locator_patience(pipeline_locator(recorder->pipeline)));
        if (engine_wait(recorder->engine, command_fd(recorder->command), timeout) &&
            !handle_events(recorder))
            return;
        engine_drain(recorder->engine);
        now = clock_now();
        if (now < next)
            continue;
        tick = (now - began) / TICK;
        bool flushes = tick - flushed_tick >= TICKS_PER_FLUSH;
        flushed_tick = flushes ? tick : flushed_tick;
        do_chores(recorder, tick, flushes);
    }
}

static void write_summary(const struct recorder *recorder)
{
    struct engine_counts counts = engine_counts(recorder->engine);
    if (!recorder->target->is_quiet)
        summary_write(stderr, recorder->result->profile, recorder->result->quality);
    if (recorder->was_paused && !recorder->target->is_quiet)
        cli_say("  SIGUSR1 paused the sampling for part of the run");
    if (counts.lost_processes)
        cli_say("  %s processes were not sampled, because too many were alive at once",
                format_count(counts.lost_processes).text);
    if (recorder->target->cross_checks)
        cli_say("  cross-check: %llu of %llu walks in the kernel differ in user space",
                counts.disagreements, counts.cross_checked);
}

static void finish(struct recorder *recorder)
{
    struct recorded *result = recorder->result;
    engine_stop(recorder->engine);
    status_hide(recorder->status);
    take_stock(recorder);
    locator_collect_names(pipeline_locator(recorder->pipeline), true);
    if (late_names_fetcher(recorder->late_names)) {
        flush(recorder);
        naming_complete(recorder->late_names, result->profile, recorder->target->is_quiet);
    }
    result->profile->facts.is_finished = true;
    flush(recorder);
    write_summary(recorder);
    result->is_written = recorder->writer;
    result->status =
        result->is_written ? command_end(recorder->command).status : STATUS_LAUNCH_FAILURE;
}

struct recorded record_target(const struct target *target, const char *path, const char *view)
{
    struct recorded result = {STATUS_LAUNCH_FAILURE, profile_new(), quality_new(), false};
    struct command_options launch = {target->argv, target->user, g_str_equal(path, "-")};
    struct recorder recorder = {
        .target = target, .result = &result, .keeps_samples = view, .status = status_new()};
    g_autoptr(GError) error = NULL;
    if (!start(&recorder, &launch, path, &error)) {
        cli_fail(error, result.status);
        recorder_clear(&recorder);
        recorded_clear(&result);
        return result;
    }

    let_go_of(STDIN_FILENO);
    if (!view || !output_may_be_stdout(view))
        let_go_of(STDOUT_FILENO);
    int fd = output_begin(recorder.output, &error);
    if (fd >= 0)
        recorder.writer = recording_writer_new(fd);
    else
        give_up_writing(&recorder, error);
    flush(&recorder);
    run(&recorder);
    finish(&recorder);
    recorder_clear(&recorder);
    return result;
}
