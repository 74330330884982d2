#include "cli/recorder.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/turns.h"
#include "cli/naming.h"
#include "cli/sampler.h"
#include "cli/shedder.h"
#include "engines/vigil.h"
#include "profile/recording.h"
#include "sinks/output.h"
#include "views/status.h"
#include "views/summary.h"

/* The pace of the chores: naming, the status line and, each few ticks, the file. */
constexpr u64 TICK = 100 * MILLISECOND;

enum {
    TICKS_BEFORE_STATUS = 3,
    TICKS_PER_FLUSH = 8,
};

struct recorder {
    const struct target *target;
    struct recorded *result;
    const struct onlooker *onlooker;
    const struct period_options *period_options;
    bool keeps_samples;

    struct selection selection;
    struct command *command;
    struct vigil *vigil;
    struct output *output;
    struct pipeline *pipeline;
    struct sampler *sampler;
    struct recording_writer *writer;
    struct periods *periods;
    struct status *status;
    struct late_names *late_names;
    struct shedder shedder;

    guint counted, flushed; /* of the profile's samples */
    bool has_failed;        /* to write */
    bool has_ended;         /* the command or the vigil has */
};

void recorded_clear(struct recorded *recorded)
{
    g_clear_pointer(&recorded->profile, profile_free);
    g_clear_pointer(&recorded->quality, quality_free);
    g_clear_pointer(&recorded->running, command_free);
}

static void recorder_clear(struct recorder *recorder)
{
    g_clear_pointer(&recorder->status, status_free);
    g_clear_pointer(&recorder->late_names, late_names_free);
    g_clear_pointer(&recorder->writer, recording_writer_free);
    g_clear_pointer(&recorder->periods, periods_free);
    g_clear_pointer(&recorder->sampler, sampler_free);
    g_clear_pointer(&recorder->pipeline, pipeline_free);
    g_clear_pointer(&recorder->output, output_free);
    g_clear_pointer(&recorder->command, command_free);
    g_clear_pointer(&recorder->vigil, vigil_free);
    selection_clear(&recorder->selection);
}

/* When the command closes a stream, its other end must see that. */
static void let_go_of(int stream)
{
    auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0)
        dup2(nothing, stream);
}

static bool prepare(struct recorder *recorder, const char *path, GError **error)
{
    const struct target *target = recorder->target;
    struct selection *selection = &recorder->selection;
    struct command_options launch = {target->argv, target->user, g_strcmp0(path, "-") == 0};
    if (launch.sends_stdout_to_stderr && isatty(STDOUT_FILENO))
        return fail(error, "a recording is not text: send stdout to a file or a pipe");
    /* Opening a FIFO can wait, so it comes before signals are blocked. */
    if (!target_select(target, selection, error) ||
        (path && !(recorder->output = output_open(path, OUTPUT_RECORDING, error))) ||
        (recorder->period_options && recorder->period_options->path &&
         !output_check(recorder->period_options->path, error)))
        return false;
    recorder->vigil = vigil_new(selection, &launch, &recorder->command, error);
    return recorder->vigil;
}

/* It sets no error where it has said why already. */
static bool start(struct recorder *recorder, GError **error)
{
    const struct target *target = recorder->target;
    struct profile *profile = recorder->result->profile;
    cli_raise_file_limit();
    struct pipeline_options unwinding = {
        (u32)target->max_depth, target->only_frame_pointers, {target->debug_directories, nullptr}};
    recorder->pipeline = pipeline_new(profile, &unwinding);
    recorder->late_names = late_names_new(target->debug_directories);
    g_autofree char *description = target_describe(target);
    profile->facts.command = profile_add_string(profile, description);
    if (!(recorder->sampler = sampler_new(target, &recorder->selection, recorder->pipeline)))
        return false;
    /* Names that are downloaded come at the end. */
    recorder->shedder = (struct shedder){
        recorder->sampler->engine, recorder->result->quality, recorder->onlooker,
        recorder->keeps_samples || recorder->onlooker || late_names_fetcher(recorder->late_names)};
    sampler_follow_schedule(recorder->sampler);
    if (recorder->command)
        return command_start(recorder->command, &recorder->result->status, error);
    if (!target->duration && !target->is_quiet && !recorder->onlooker)
        cli_say("sampling %s; Ctrl-C ends the recording", description);
    return true;
}

/* A command is none the worse for wick's trouble, and runs on. */
static void give_up_writing(struct recorder *recorder, const GError *error)
{
    status_hide(recorder->status);
    cli_fail(error, recorder->result->failure);
    g_clear_pointer(&recorder->writer, recording_writer_free);
    g_clear_pointer(&recorder->periods, periods_free);
    recorder->has_failed = true;
}

static void take_stock(struct recorder *recorder, bool is_thorough)
{
    struct profile *profile = recorder->result->profile;
    sampler_note_facts(recorder->sampler, is_thorough);
    quality_add(recorder->result->quality, profile, recorder->counted);
    const struct onlooker *onlooker = recorder->onlooker;
    if (onlooker)
        onlooker->update(onlooker->context, profile, recorder->result->quality, recorder->counted,
                         recorder->sampler->is_on);
    recorder->counted = profile->samples->len;
}

static void flush_periods(struct recorder *recorder)
{
    g_autoptr(GError) error = nullptr;
    if (!periods_flush(recorder->periods, recorder->flushed, &error)) {
        give_up_writing(recorder, error);
        return;
    }
    struct pusher *pusher = recorder->period_options->pusher;
    for (char *news; pusher && (news = pusher_take_news(pusher)); g_free(news)) {
        status_hide(recorder->status);
        cli_say("%s", news);
    }
}

static void shed(struct recorder *recorder)
{
    struct shedder *shedder = &recorder->shedder;
    shedder_close_files(shedder);
    if (recorder->keeps_samples)
        return;
    g_array_set_size(recorder->result->profile->samples, recorder->flushed = recorder->counted = 0);
    shedder_drop_threads(shedder, recorder->writer);
    if (recorder->periods && !periods_are_closed(recorder->periods))
        return;
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    if (recorder->onlooker)
        recorder->onlooker->list_stacks(recorder->onlooker->context, held);
    shedder_drop_stacks(shedder, recorder->writer, held);
}

static void flush(struct recorder *recorder)
{
    struct profile *profile = recorder->result->profile;
    g_autoptr(GError) error = nullptr;
    if (recorder->writer &&
        !recording_flush(recorder->writer, profile, recorder->flushed, &error)) {
        g_prefix_error(&error, "%s: ", output_name(recorder->output));
        give_up_writing(recorder, error);
    }
    if (recorder->periods)
        flush_periods(recorder);
    recorder->flushed = recorder->counted;
}

static void do_chores(struct recorder *recorder, u64 tick, bool flushes)
{
    struct recorded *result = recorder->result;
    bool shows_status =
        tick >= TICKS_BEFORE_STATUS && !recorder->onlooker && !recorder->target->is_quiet;
    locator_collect_names(pipeline_locator(recorder->pipeline), false);
    late_names_request(recorder->late_names, result->profile);
    take_stock(recorder, flushes);
    if (flushes && !recorder->keeps_samples)
        shedder_prepare(&recorder->shedder);
    if (flushes) {
        flush(recorder);
        shed(recorder);
    }
    if (shows_status) {
        g_autofree char *headline = summary_headline(result->profile, result->quality);
        g_autofree char *line =
            g_strconcat("wick: ", headline, recorder->sampler->is_on ? "" : ", paused", nullptr);
        status_show(recorder->status, line);
    }
}

void recorder_checkpoint(struct recorder *recorder)
{
    struct facts *facts = &recorder->result->profile->facts;
    facts->is_finished = true;
    do_chores(recorder, 0, true);
    facts->is_finished = false;
}

/* The ptrace engine must hold no thread meanwhile. The others sample on while there is room. */
static void suspend(struct recorder *recorder)
{
    struct sampler *sampler = recorder->sampler;
    bool pauses = sampler->is_on && (!recorder->command || sampler->engine->kind == &ptrace_engine);
    if (pauses)
        sampler_set(sampler, false);
    sampler->engine->kind->drain(sampler->engine);
    do_chores(recorder, 0, true);
    status_hide(recorder->status);
    if (recorder->onlooker)
        recorder->onlooker->step_aside(recorder->onlooker->context);
    vigil_stop(recorder->vigil);
    if (pauses)
        sampler_set(sampler, true);
}

static void handle_events(struct recorder *recorder)
{
    struct sampler *sampler = recorder->sampler;
    while (!recorder->has_ended) {
        switch (vigil_next_event(recorder->vigil)) {
        case COMMAND_NO_EVENT:
            return;
        case COMMAND_ENDED:
            recorder->has_ended = true;
            break;
        case COMMAND_TOGGLE:
            sampler->was_paused |= sampler->is_on;
            sampler_set(sampler, !sampler->is_on);
            break;
        case COMMAND_STOPPED:
            suspend(recorder);
            break;
        }
    }
}

/* One descriptor that is readable when there is a signal, or input for the onlooker. */
static int watch_inputs(const struct recorder *recorder)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event interest = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, vigil_fd(recorder->vigil), &interest);
    interest.events |= EPOLLET; /* a terminal that has hung up stays readable */
    if (recorder->onlooker)
        epoll_ctl(epoll, EPOLL_CTL_ADD, recorder->onlooker->fd, &interest);
    return epoll;
}

/* Returns whether the recording goes on. */
static bool handle_inputs(struct recorder *recorder, int epoll)
{
    const struct onlooker *onlooker = recorder->onlooker;
    struct epoll_event ready[2];
    if (onlooker)
        epoll_wait(epoll, ready, G_N_ELEMENTS(ready), 0);
    handle_events(recorder);
    return !recorder->has_ended && (!onlooker || onlooker->listen(onlooker->context, recorder));
}

static void run(struct recorder *recorder)
{
    struct engine *engine = recorder->sampler->engine;
    auto_close int inputs = watch_inputs(recorder);
    u64 began = clock_now(), tick = 0, flushed_tick = 0;
    for (u64 timeout; (!recorder->has_failed || recorder->keeps_samples) &&
                      (timeout = sampler_follow_schedule(recorder->sampler));) {
        u64 now = clock_now(), next = began + (tick + 1) * TICK;
        timeout = MIN(timeout, locator_patience(pipeline_locator(recorder->pipeline)));
        if (engine->kind->wait(engine, inputs, MIN(timeout, next - MIN(now, next))) &&
            !handle_inputs(recorder, inputs))
            return;
        engine->kind->drain(engine);
        if (engine->stop_signal && recorder->command)
            command_stop_with(recorder->command, engine->stop_signal);
        now = clock_now();
        if (now < next)
            continue;
        if (vigil_is_over(recorder->vigil))
            return;
        tick = (now - began) / TICK;
        u64 period = recorder->periods ? recorder->period_options->length : G_MAXUINT64;
        bool flushes = tick - flushed_tick >= TICKS_PER_FLUSH ||
                       tick * TICK / period > flushed_tick * TICK / period;
        flushed_tick = flushes ? tick : flushed_tick;
        do_chores(recorder, tick, flushes);
    }
}

/* A thread's end makes the kernel let go of whatever the ptrace engine could not. */
static void *run_and_stop(void *context)
{
    struct recorder *recorder = context;
    ask_for_short_turns();
    run(recorder);
    sampler_stop(recorder->sampler);
    return nullptr;
}

/* An engine's clock misses the teardown of processes, and the command's those not waited for. */
static void correct_cpu_time(struct recorder *recorder)
{
    struct facts *facts = &recorder->result->profile->facts;
    if (recorder->selection.kind == SELECT_COMMAND && !recorder->sampler->was_paused &&
        !recorder->target->delay)
        facts->cpu_time = MAX(facts->cpu_time, command_end(recorder->command).cpu_time);
}

static void finish(struct recorder *recorder)
{
    struct recorded *result = recorder->result;
    status_hide(recorder->status);
    take_stock(recorder, true);
    correct_cpu_time(recorder);
    locator_collect_names(pipeline_locator(recorder->pipeline), true);
    if (late_names_fetcher(recorder->late_names)) {
        flush(recorder);
        naming_complete(recorder->late_names, result->profile, recorder->target->is_quiet);
    }
    result->profile->facts.is_finished = true;
    flush(recorder);
    if (!recorder->target->is_quiet)
        summary_write(stderr, result->profile, result->quality);
    sampler_summarise(recorder->sampler);
    result->is_written = !recorder->has_failed;
    result->status = recorder->command ? command_end(recorder->command).status : EXIT_SUCCESS;
    if (!recorder->has_ended)
        result->running = g_steal_pointer(&recorder->command);
}

struct recorded record_target(const struct target *target, const struct record_plan *plan)
{
    const char *path = plan->path, *view = plan->view;
    int failure = target_failure(target);
    struct recorded result = {profile_new(), quality_new(), .failure = failure, .status = failure};
    struct recorder recorder = {.target = target,
                                .result = &result,
                                .onlooker = plan->onlooker,
                                .period_options = plan->periods,
                                .keeps_samples = view,
                                .status = status_new()};
    g_autoptr(GError) error = nullptr;
    if (!prepare(&recorder, path, &error) || !start(&recorder, &error)) {
        if (error)
            cli_fail(error, result.status);
        recorder_clear(&recorder);
        recorded_clear(&result);
        return result;
    }

    let_go_of(STDIN_FILENO);
    if (!view || !output_may_be_stdout(view))
        let_go_of(STDOUT_FILENO);
    int fd = recorder.output ? output_begin(recorder.output, &error) : -1;
    recorder.writer = fd >= 0 ? recording_writer_new(fd) : nullptr;
    recorder.periods = plan->periods ? periods_new(result.profile, plan->periods) : nullptr;
    if (error)
        give_up_writing(&recorder, error);
    flush(&recorder);
    g_thread_join(g_thread_new("wick-record", run_and_stop, &recorder));
    finish(&recorder);
    recorder_clear(&recorder);
    return result;
}

static int status_of(const struct recorded *recorded)
{
    return recorded->is_written || !recorded->profile ? recorded->status : recorded->failure;
}

int recorded_finish(struct recorded *recorded, const struct target *target)
{
    if (recorded->running) {
        if (!target->is_quiet)
            cli_say("waiting for %s to end", target->argv[0]);
        recorded->status = command_wait(recorded->running).status;
    }
    return status_of(recorded);
}

int recorded_end(struct recorded *recorded)
{
    if (recorded->running) {
        kill(command_pid(recorded->running), SIGTERM);
        int status = command_wait(recorded->running).status;
        recorded->status = status == 128 + SIGTERM ? EXIT_SUCCESS : status;
    }
    return status_of(recorded);
}
