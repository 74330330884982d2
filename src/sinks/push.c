#include "sinks/push.h"

#include <arpa/inet.h>

#include "base/clock.h"
#include "base/inert.h"
#include "sinks/http.h"
#include "sinks/pyroscope.h"

#define ENDPOINT "/push.v1.PusherService/Push"
/* The server refuses what is over an hour old. */
constexpr u64 AGE_MAX = 55 * (60 * SECOND);
constexpr u64 FIRST_PAUSE = 250 * MILLISECOND;
constexpr u64 LONGEST_PAUSE = 60 * SECOND;
constexpr u64 LAST_CHANCE = 10 * SECOND;

enum {
    QUEUE_MAX = 32 << 20,
    PROFILES_MAX = 64,
};

struct pusher {
    const struct push_options *options;
    struct http *http;
    GThread *thread;
    GAsyncQueue *profiles, *news; /* the pusher itself among the first stands for their end */
    GMutex ending;                /* only for `has_ended` and its signal */
    GCond ended;
    bool has_ended;
    int is_cancelled;
    _Atomic u64 sent, dropped;

    /* The thread's own. */
    GQueue requests;
    size_t queued; /* the size of their bodies */
    u64 pause, next_try;
    long last_status;
};

static void enqueue(struct pusher *pusher, const struct profile *profile)
{
    GQueue added = G_QUEUE_INIT;
    pyroscope_encode(profile, pusher->options->labels, &added);
    for (struct push_request *request; (request = g_queue_pop_head(&added));) {
        pusher->queued += g_bytes_get_size(request->body);
        g_queue_push_tail(&pusher->requests, request);
    }
}

static void remove_oldest(struct pusher *pusher, bool is_sent)
{
    struct push_request *request = g_queue_pop_head(&pusher->requests);
    pusher->queued -= g_bytes_get_size(request->body);
    if (is_sent)
        pusher->sent += request->samples;
    else
        pusher->dropped += request->samples;
    push_request_free(request);
}

static bool must_drop_oldest(struct pusher *pusher)
{
    const struct push_request *oldest = g_queue_peek_head(&pusher->requests);
    return oldest && (pusher->queued > QUEUE_MAX ||
                      oldest->start_time + AGE_MAX < clock_read(CLOCK_REALTIME));
}

static void tell_of_failure(struct pusher *pusher, struct http_reply *reply, bool may_pass)
{
    g_autofree char *reason = make_inert(g_strstrip(reply->reason));
    g_autofree char *status =
        reply->status ? g_strdup_printf("status %ld ", reply->status) : nullptr;
    g_async_queue_push(pusher->news,
                       g_strdup_printf("a push has failed, and %s: %s%s",
                                       may_pass ? "will be tried again" : "is dropped",
                                       status ? status : "", reason));
}

static void back_off(struct pusher *pusher, u64 seconds_asked)
{
    u64 asked = MIN(seconds_asked, LONGEST_PAUSE / SECOND) * SECOND;
    pusher->pause = CLAMP(MAX(2 * pusher->pause, asked), FIRST_PAUSE, LONGEST_PAUSE);
    /* So that a fleet does not come back all at once. */
    pusher->next_try = clock_now() + (u64)((double)pusher->pause * g_random_double_range(1, 1.25));
}

static void send_oldest(struct pusher *pusher)
{
    const struct push_request *request = g_queue_peek_head(&pusher->requests);
    struct bytes body = {};
    body.data = g_bytes_get_data(request->body, &body.size);
    struct http_reply reply = http_post(pusher->http, body);
    bool is_sent = reply.status / 100 == 2;
    bool may_pass = !reply.status || reply.status == 429 || reply.status / 100 == 5;
    if (!is_sent && reply.status != pusher->last_status && !g_atomic_int_get(&pusher->is_cancelled))
        tell_of_failure(pusher, &reply, may_pass);
    pusher->last_status = reply.status;
    if (may_pass) {
        back_off(pusher, reply.retry_after);
    } else {
        pusher->pause = 0;
        remove_oldest(pusher, is_sent);
    }
}

static u64 time_to_next_try(const struct pusher *pusher)
{
    u64 now = clock_now();
    return pusher->requests.length ? MAX(pusher->next_try, now) - now : LONGEST_PAUSE;
}

static void *run(void *context)
{
    struct pusher *pusher = context;
    bool is_ending = false;
    while (!g_atomic_int_get(&pusher->is_cancelled) && (!is_ending || pusher->requests.length)) {
        void *next = g_async_queue_timeout_pop(pusher->profiles, time_to_next_try(pusher) / 1000);
        is_ending |= next == pusher;
        if (next && next != pusher) {
            enqueue(pusher, next);
            profile_free(next);
        }
        while (must_drop_oldest(pusher))
            remove_oldest(pusher, false);
        if (!next && pusher->requests.length && clock_now() >= pusher->next_try)
            send_oldest(pusher);
    }
    g_mutex_lock(&pusher->ending);
    pusher->has_ended = true;
    g_cond_signal(&pusher->ended);
    g_mutex_unlock(&pusher->ending);
    return nullptr;
}

static char *take_from_environment(const char *name)
{
    char *value = g_getenv(name) && *g_getenv(name) ? g_strdup(g_getenv(name)) : nullptr;
    g_unsetenv(name);
    return value;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    return g_str_equal(host, "localhost") || g_str_equal(host, "::1") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

/* `parts` is nullptr if it is no URL at all. */
static bool check_url(GUri *parts, bool has_credentials, GError **error)
{
    const char *scheme =
        parts && g_uri_get_host(parts) && *g_uri_get_host(parts) ? g_uri_get_scheme(parts) : "";
    if (!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https"))
        return fail(error, "--push takes a URL that starts with http:// or https://");
    if (g_uri_get_userinfo(parts))
        return fail(error, "any user can see a command's arguments: give --push its credentials in "
                           "WICK_PUSH_USER and WICK_PUSH_PASSWORD");
    return !has_credentials || g_str_equal(scheme, "https") || is_loopback(g_uri_get_host(parts)) ||
           fail(error, "credentials go to another machine only by https");
}

struct pusher *pusher_new(const struct push_options *options, GError **error)
{
    g_autofree char *user = take_from_environment("WICK_PUSH_USER"),
                    *password = take_from_environment("WICK_PUSH_PASSWORD"),
                    *token = take_from_environment("WICK_PUSH_TOKEN");
    g_autoptr(GUri) parts = g_uri_parse(options->url, G_URI_FLAGS_NONE, nullptr);
    if (!check_url(parts, user || token, error) ||
        !pyroscope_check_labels(options->labels, error) ||
        (options->tenant && !is_printable_ascii(options->tenant, strlen(options->tenant)) &&
         !fail(error, "--tenant takes printable ASCII")))
        return nullptr;
    g_autofree char *base =
        g_strndup(options->url, strlen(options->url) - g_str_has_suffix(options->url, "/"));
    g_autofree char *url =
        g_strconcat(base, g_str_has_suffix(base, ENDPOINT) ? "" : ENDPOINT, nullptr);
    g_autofree char *header =
        options->tenant ? g_strconcat("X-Scope-OrgID: ", options->tenant, nullptr) : nullptr;
    owned(pusher) pusher = g_new(struct pusher, 1);
    *pusher = (struct pusher){options, .profiles = g_async_queue_new(),
                              g_async_queue_new_full(g_free), .last_status = -1};
    /* Through a proxy, what is meant for this machine would leave it, credentials and all. */
    struct http_options connection = {url,
                                      header,
                                      user,
                                      password,
                                      token,
                                      &pusher->is_cancelled,
                                      .avoids_proxies = is_loopback(g_uri_get_host(parts))};
    pusher->http = http_new(&connection, error);
    return pusher->http ? g_steal_pointer(&pusher) : nullptr;
}

static void drop_profile(struct pusher *pusher, struct profile *profile)
{
    pusher->dropped += profile->samples->len;
    profile_free(profile);
}

/* The thread starts only now, when signals have been blocked. */
void pusher_add(struct pusher *pusher, struct profile *profile)
{
    if (!pusher->thread)
        pusher->thread = g_thread_new("wick-push", run, pusher);
    if (g_async_queue_length(pusher->profiles) < PROFILES_MAX)
        g_async_queue_push(pusher->profiles, profile);
    else
        drop_profile(pusher, profile);
}

char *pusher_take_news(struct pusher *pusher)
{
    return g_async_queue_try_pop(pusher->news);
}

struct push_counts pusher_finish(struct pusher *pusher)
{
    g_async_queue_push(pusher->profiles, pusher);
    gint64 deadline = g_get_monotonic_time() + (gint64)(LAST_CHANCE / 1000);
    g_mutex_lock(&pusher->ending);
    while (pusher->thread && !pusher->has_ended &&
           g_cond_wait_until(&pusher->ended, &pusher->ending, deadline))
        continue;
    g_mutex_unlock(&pusher->ending);
    g_atomic_int_set(&pusher->is_cancelled, true);
    g_async_queue_push(pusher->profiles, pusher);
    g_clear_pointer(&pusher->thread, g_thread_join);
    for (void *next; (next = g_async_queue_try_pop(pusher->profiles));)
        if (next != pusher)
            drop_profile(pusher, next);
    while (pusher->requests.length)
        remove_oldest(pusher, false);
    return (struct push_counts){pusher->sent, pusher->dropped};
}

void pusher_free(struct pusher *pusher)
{
    pusher_finish(pusher);
    g_clear_pointer(&pusher->http, http_free);
    g_async_queue_unref(pusher->profiles);
    g_async_queue_unref(pusher->news);
    g_free(pusher);
}
