#include "cli/tracing.h"

#include <poll.h>

#include "base/clock.h"
#include "engines/vigil.h"
#include "probe/journal.h"
#include "probe/traced.h"
#include "profile/recording.h"
#include "sinks/output.h"
#include "sinks/spool.h"
#include "views/hits.h"
#include "views/tallies.h"
#include "views/text.h"

#define ROUND_MS 20
constexpr u64 FLUSH_INTERVAL = 800 * MILLISECOND;
/* After this long, a description that has matched nothing is worth a word. */
constexpr u64 DOUBT_AFTER = SECOND;

struct tracing {
    const struct target *target;
    const struct trace_request *request;
    struct plan *plan;
    struct selection selection;
    struct command *command;
    struct vigil *vigil;
    struct probe_kernel *kernel;
    struct traced *traced;
    struct pairing *pairing;

    struct output *log_file, *recording;
    struct spool *spool; /* the traced processes wait for wick, so wick must wait for no pager */
    struct hit_log log;
    struct profile *profile;
    struct journal *journal;
    struct recording_writer *writer;

    u64 began, next_flush;
    int status;
    bool has_started, has_ended, is_paused, is_suspended, has_doubted;
    GError *error;
};

static void tracing_clear(struct tracing *tracing)
{
    g_clear_pointer(&tracing->writer, recording_writer_free);
    g_clear_pointer(&tracing->journal, journal_free);
    g_clear_pointer(&tracing->profile, profile_free);
    g_clear_pointer(&tracing->pairing, pairing_free);
    g_clear_pointer(&tracing->log.stacks, hit_stacks_free);
    g_clear_pointer(&tracing->kernel, probe_kernel_free);
    g_clear_pointer(&tracing->spool, spool_free);
    g_clear_pointer(&tracing->log_file, output_free);
    g_clear_pointer(&tracing->recording, output_free);
    g_clear_pointer(&tracing->command, command_free);
    g_clear_pointer(&tracing->vigil, vigil_free);
    g_clear_error(&tracing->error);
    selection_clear(&tracing->selection);
}

static void take_event(void *context, const struct trace_event *event)
{
    const struct tracing *tracing = context;
    if (tracing->journal)
        journal_take(tracing->journal, event);
    if (trace_prints_hits(tracing->request))
        hit_log_write(&tracing->log, event);
}

static void take_hit(void *context, const struct hit_record *record, const struct spill *spill)
{
    pairing_take(((struct tracing *)context)->pairing, record, spill);
}

static bool open_target(struct tracing *tracing, GError **error)
{
    const struct target *target = tracing->target;
    const struct trace_request *request = tracing->request;
    struct selection *selection = &tracing->selection;
    if (!target_select(target, selection, error) ||
        !(tracing->log_file = output_open(request->log ? request->log : "-", OUTPUT_VIEW, error)) ||
        (request->recording &&
         !(tracing->recording = output_open(request->recording, OUTPUT_RECORDING, error))))
        return false;
    struct command_options launch = {target->argv, target->user};
    tracing->vigil = vigil_new(selection, &launch, &tracing->command, error);
    return tracing->vigil;
}

static bool load(struct tracing *tracing, GError **error)
{
    const struct trace_request *request = tracing->request;
    const struct target *target = tracing->target;
    cli_raise_file_limit();
    struct trace_settings settings = {.min_duration = request->min_duration,
                                      .max_depth = (u32)target->max_depth,
                                      .streams = trace_streams_hits(request),
                                      .times = request->has_stats,
                                      .has_arguments = request->has_arguments,
                                      .has_stacks = request->has_stacks};
    struct pipeline_options unwinding = {
        (u32)target->max_depth, false, {target->debug_directories, nullptr}};
    tracing->pairing = pairing_new(tracing->plan, take_event, tracing);
    return (tracing->kernel =
                probe_kernel_new(settings, tracing->plan->sites->len, take_hit, tracing, error)) &&
           (!request->has_stacks ||
            (tracing->log.stacks = hit_stacks_new(&tracing->selection, &unwinding, error)));
}

static void say_notes(struct tracing *tracing)
{
    GPtrArray *notes = tracing->plan->notes;
    for (guint i = 0; i < notes->len; i++)
        cli_say("%s", (const char *)notes->pdata[i]);
    g_ptr_array_set_size(notes, 0);
}

static bool begin_output(struct tracing *tracing, GError **error)
{
    const struct trace_request *request = tracing->request;
    int text = output_begin(tracing->log_file, error);
    int binary = text >= 0 && tracing->recording ? output_begin(tracing->recording, error) : -1;
    if (*error)
        return false;
    tracing->spool = spool_new(text);
    tracing->log = (struct hit_log){spool_stream(tracing->spool), tracing->began,
                                    request->min_duration,        request->is_flow,
                                    request->has_arguments,       tracing->log.stacks};
    if (trace_prints_hits(request))
        hit_log_begin(&tracing->log);
    spool_flush(tracing->spool, true);
    if (binary < 0)
        return true;
    g_autofree char *description = target_describe(tracing->target);
    tracing->profile = profile_new();
    tracing->profile->facts.command = profile_add_string(tracing->profile, description);
    tracing->profile->facts.start_time = clock_read(CLOCK_REALTIME);
    tracing->journal = journal_new(tracing->profile, tracing->began);
    tracing->writer = recording_writer_new(binary);
    return true;
}

static bool flush(struct tracing *tracing, bool takes_recording, GError **error)
{
    struct profile *profile = tracing->profile;
    if (!spool_flush(tracing->spool, !tracing->traced))
        return fail_errno(error, "cannot write %s", output_name(tracing->log_file));
    if (!profile || !takes_recording)
        return true;
    profile->facts.duration = clock_now() - tracing->began;
    profile->facts.lost = probe_kernel_control(tracing->kernel)->lost_hits;
    bool is_written = recording_flush(tracing->writer, profile, 0, error);
    g_array_set_size(profile->samples, 0);
    return is_written;
}

static void handle_events(struct tracing *tracing)
{
    for (enum command_event event = COMMAND_TOGGLE; event && !tracing->has_ended;) {
        event = vigil_next_event(tracing->vigil);
        tracing->has_ended = event == COMMAND_ENDED;
        tracing->is_paused ^= event == COMMAND_TOGGLE;
        tracing->is_suspended |=
            event == COMMAND_STOPPED && tracing->selection.kind != SELECT_COMMAND;
    }
    int signal = traced_serve(tracing->traced);
    if (signal && tracing->command)
        command_stop_with(tracing->command, signal);
}

static void voice_doubt(struct tracing *tracing)
{
    g_autoptr(GError) doubt = nullptr;
    tracing->has_doubted = true;
    if (!plan_check_matches(tracing->plan, true, true, &doubt))
        cli_say("so far, %s", doubt->message);
}

static void switch_probes(struct tracing *tracing, u64 passed)
{
    struct trace_control *control = probe_kernel_control(tracing->kernel);
    bool is_on = passed >= tracing->target->delay && !tracing->is_paused;
    control->pauses += is_on && !control->is_on;
    control->is_on = is_on;
}

/* Says whether the trace goes on. */
static bool do_round(struct tracing *tracing, GError **error)
{
    const struct target *target = tracing->target;
    u64 now = clock_now(), passed = now - tracing->began;
    switch_probes(tracing, passed);
    bool has_room = !spool_is_full(tracing->spool);
    struct pollfd fds[] = {{vigil_fd(tracing->vigil), POLLIN},
                           {has_room ? probe_kernel_fd(tracing->kernel) : -1, POLLIN}};
    poll(fds, G_N_ELEMENTS(fds), ROUND_MS);
    handle_events(tracing);
    if (tracing->log.stacks)
        hit_stacks_tend(tracing->log.stacks, probe_kernel_drained_until(tracing->kernel));
    if (has_room)
        probe_kernel_drain(tracing->kernel);
    say_notes(tracing);
    if (passed > DOUBT_AFTER && !tracing->has_doubted)
        voice_doubt(tracing);
    bool is_due = now >= tracing->next_flush;
    tracing->next_flush = is_due ? now + FLUSH_INTERVAL : tracing->next_flush;
    return flush(tracing, is_due, error) && !tracing->has_ended && !tracing->is_suspended &&
           !vigil_is_over(tracing->vigil) &&
           !(target->duration && clock_now() - tracing->began >= target->delay + target->duration);
}

static bool start(struct tracing *tracing, GError **error)
{
    const struct target *target = tracing->target;
    if (!(tracing->traced = traced_new(tracing->plan, tracing->kernel, &tracing->selection, error)))
        return false;
    say_notes(tracing);
    if (tracing->has_started)
        return true;
    if (!plan_check_matches(tracing->plan, false, tracing->selection.kind == SELECT_COMMAND, error))
        return false;
    tracing->began = clock_now();
    switch_probes(tracing, 0);
    if (!begin_output(tracing, error) ||
        (tracing->command && !command_start(tracing->command, &tracing->status, error)))
        return false;
    if (!tracing->command && !target->is_quiet)
        cli_say("tracing %s probe%s; Ctrl-C ends the trace",
                format_count(tracing->plan->probes->len).text, plural(tracing->plan->probes->len));
    return tracing->has_started = true;
}

/* The end of this thread lets go of the processes that it has followed. */
static void *run(void *context)
{
    struct tracing *tracing = context;
    for (bool goes_on = start(tracing, &tracing->error); goes_on;)
        goes_on = do_round(tracing, &tracing->error);
    probe_kernel_control(tracing->kernel)->is_on = false;
    guint others = tracing->has_ended && tracing->command
                       ? traced_count_others(tracing->traced, (u32)command_pid(tracing->command))
                       : 0;
    if (others)
        cli_say("the trace has ended with the command, though %u of its descendants still run",
                others);
    g_clear_pointer(&tracing->traced, traced_free);
    return nullptr;
}

/*
 * Processes that go on running must not wait for a wick that is stopped, so it first lets them go.
 */
static void follow(struct tracing *tracing)
{
    do {
        tracing->is_suspended = false;
        g_thread_join(g_thread_new("wick-trace", run, tracing));
        if (!tracing->is_suspended || tracing->has_ended || tracing->error)
            return;
        vigil_stop(tracing->vigil);
        switch_probes(tracing, clock_now() - tracing->began);
    } while (!vigil_is_over(tracing->vigil));
}

static bool finish(struct tracing *tracing, GError **error)
{
    const struct trace_request *request = tracing->request;
    probe_kernel_drain(tracing->kernel);
    if (request->counts)
        tallies_write_counts(tracing->log.out, tracing->plan, tracing->kernel);
    if (request->has_stats)
        tallies_write_times(tracing->log.out, tracing->plan, tracing->kernel,
                            !request->min_duration);
    if (tracing->journal) {
        journal_finish(tracing->journal, tracing->plan, tracing->kernel);
        tracing->profile->facts.is_finished = true;
    }
    if (!flush(tracing, true, error))
        return false;
    tallies_write_losses(stderr, probe_kernel_control(tracing->kernel));
    if (request->recording && !tracing->target->is_quiet)
        cli_say("wrote %s", request->recording);
    return plan_check_matches(tracing->plan, true, true, error);
}

int trace_target(const struct target *target, const struct trace_request *request,
                 struct plan *plan)
{
    int failure = target_failure(target);
    __attribute__((cleanup(tracing_clear))) struct tracing tracing = {target, request, plan,
                                                                      .status = failure};
    if (open_target(&tracing, &tracing.error) && load(&tracing, &tracing.error))
        follow(&tracing);
    if (tracing.error || !finish(&tracing, &tracing.error))
        cli_fail(tracing.error, failure);
    if (!tracing.has_started)
        return tracing.status;
    int status = EXIT_SUCCESS;
    if (tracing.command)
        status = (tracing.has_ended ? command_end(tracing.command) : command_wait(tracing.command))
                     .status;
    return tracing.error ? failure : status;
}
