#include "sinks/pyroscope.h"

#include "formats/pprof.h"
#include "push.pb-c.h"

#define SERVICE "service_name"

enum {
    SAMPLES_MAX = 16000,
    PLAIN_SIZE_MAX = 1 << 20, /* half of the burst that it allows, which it counts unpacked */
    LABELS_MAX = 28,          /* of its 30 */
    VALUE_MAX = 2048,
};

void push_request_free(struct push_request *request)
{
    g_bytes_unref(request->body);
    g_free(request);
}

bool pyroscope_check_labels(char **labels, GError **error)
{
    for (char **label = labels; label && *label; label++) {
        size_t length = strcspn(*label, "=") + 1;
        if (!g_regex_match_simple("^(?!__)[a-zA-Z_][a-zA-Z0-9_]*=.", *label, G_REGEX_RAW, 0) ||
            !g_utf8_validate(*label, -1, nullptr) || strlen(*label) > VALUE_MAX ||
            label - labels >= LABELS_MAX)
            return fail(error,
                        "--label takes NAME=VALUE up to %d times, with letters, digits and _ in "
                        "the name: not '%s'",
                        LABELS_MAX, *label);
        for (char **earlier = labels; earlier < label; earlier++)
            if (strncmp(*earlier, *label, length) == 0)
                return fail(error, "--label %.*s is given twice", (int)length - 1, *label);
    }
    return true;
}

static bool names_service(char **labels)
{
    while (labels && *labels && !g_str_has_prefix(*labels, SERVICE "="))
        labels++;
    return labels && *labels;
}

static GBytes *wrap(GBytes *pprof, const GPtrArray *labels)
{
    Push__Label all[LABELS_MAX + 2], *pointers[LABELS_MAX + 2];
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (guint i = 0; i < labels->len; i++) {
        char **pair = g_strsplit(labels->pdata[i], "=", 2);
        g_ptr_array_add(parts, pair);
        push__label__init(pointers[i] = &all[i]);
        all[i].name = pair[0];
        all[i].value = pair[1];
    }
    g_autofree char *id = g_uuid_string_random();
    Push__Profile profile = PUSH__PROFILE__INIT;
    profile.pprof.data = (u8 *)g_bytes_get_data(pprof, &profile.pprof.len);
    profile.id = id;
    Push__Series series = {PROTOBUF_C_MESSAGE_INIT(&push__series__descriptor), labels->len,
                           pointers, 1, &(Push__Profile *){&profile}};
    Push__Request request = {PROTOBUF_C_MESSAGE_INIT(&push__request__descriptor), 1,
                             &(Push__Series *){&series}};
    u8 *packed = g_malloc(push__request__get_packed_size(&request));
    return g_bytes_new_take(packed, push__request__pack(&request, packed));
}

static void add_requests(const struct profile *profile, const struct sample *sums, size_t count,
                         const GPtrArray *labels, GQueue *requests)
{
    size_t size = G_MAXSIZE;
    g_autoptr(GBytes) pprof =
        count <= SAMPLES_MAX ? pprof_write(profile, sums, count, &size) : nullptr;
    if (size > PLAIN_SIZE_MAX && count > 1) {
        add_requests(profile, sums, count / 2, labels, requests);
        add_requests(profile, sums + count / 2, count - count / 2, labels, requests);
        return;
    }
    struct push_request request = {wrap(pprof, labels), 0, profile->facts.start_time};
    for (size_t i = 0; i < count; i++)
        request.samples += sums[i].count;
    g_queue_push_tail(requests, g_memdup2(&request, sizeof request));
}

/* The sums' flags, which pprof has no use for, hold the name of their service. */
static int compare_by_service(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return a->flags != b->flags ? (a->flags > b->flags) - (a->flags < b->flags)
                                : (a->stack > b->stack) - (a->stack < b->stack);
}

static GPtrArray *label_series(const struct profile *profile, char **labels, u32 service)
{
    GPtrArray *series = g_ptr_array_new_with_free_func(g_free);
    const char *event = profile_string(profile, profile_main_event(profile)->name);
    char *name =
        g_strconcat("__name__=", g_str_equal(event, "cpu") ? "process_cpu" : event, nullptr);
    g_ptr_array_add(series, g_strdelimit(name, "-", '_'));
    const char *program = service ? profile_string(profile, service) : "unnamed";
    if (!names_service(labels))
        g_ptr_array_add(series, g_strconcat(SERVICE "=", program, nullptr));
    for (char **label = labels; label && *label; label++)
        g_ptr_array_add(series, g_strdup(*label));
    return series;
}

/* The server would make a series of each thread's labels, so those are left out. */
void pyroscope_encode(const struct profile *profile, char **labels, GQueue *requests)
{
    g_autoptr(GArray) sums = pprof_sum(profile, false);
    struct sample *all = (struct sample *)sums->data;
    bool is_one_service = names_service(labels);
    for (guint i = 0; i < sums->len; i++) {
        all[i].flags = is_one_service ? 0 : profile_thread(profile, all[i].thread)->process_name;
        all[i].thread = 0;
    }
    g_array_sort(sums, compare_by_service);
    for (guint first = 0, end = 0; first < sums->len; first = end) {
        while (end < sums->len && all[end].flags == all[first].flags)
            end++;
        g_autoptr(GPtrArray) series = label_series(profile, labels, all[first].flags);
        add_requests(profile, all + first, end - first, series, requests);
    }
}
