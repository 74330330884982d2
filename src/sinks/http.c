/* libcurl brings in some thirty more libraries, so it is loaded only when needed. */
#include "sinks/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

enum {
    TIMEOUT = 30 /* seconds */
};

struct http {
    typeof(curl_easy_init) *easy_init;
    typeof(curl_easy_setopt) *easy_setopt;
    typeof(curl_easy_perform) *easy_perform;
    typeof(curl_easy_getinfo) *easy_getinfo;
    typeof(curl_easy_strerror) *easy_strerror;
    typeof(curl_easy_cleanup) *easy_cleanup;
    CURL *curl;
    struct curl_slist headers[3];
};

static size_t take_answer(const char *data, size_t size, size_t count, void *context)
{
    struct http_reply *reply = context;
    size_t length = strlen(reply->reason);
    memcpy(reply->reason + length, data, MIN(size * count, sizeof reply->reason - 1 - length));
    return size * count;
}

static int check_cancelled(void *flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    return g_atomic_int_get((int *)flag);
}

static void configure(struct http *http, const struct http_options *options)
{
    http->headers[0] = (struct curl_slist){"Content-Type: application/proto", &http->headers[1]};
    http->headers[1] =
        (struct curl_slist){"Expect:", options->header ? &http->headers[2] : nullptr};
    http->headers[2] = (struct curl_slist){g_strdup(options->header)};
    CURL *curl = http->curl;
    http->easy_setopt(curl, CURLOPT_URL, options->url);
    http->easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    http->easy_setopt(curl, CURLOPT_USERAGENT, "wick/" WICK_VERSION);
    http->easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT);
    http->easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    http->easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    http->easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    http->easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    http->easy_setopt(curl, CURLOPT_XFERINFODATA, options->is_cancelled);
    if (options->avoids_proxies)
        http->easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (options->token) {
        http->easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        http->easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, options->token);
    } else if (options->user) {
        http->easy_setopt(curl, CURLOPT_USERNAME, options->user);
        http->easy_setopt(curl, CURLOPT_PASSWORD, options->password);
    }
}

struct http *http_new(const struct http_options *options, GError **error)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) {
        fail(error, "--push needs libcurl4, which is not installed");
        return nullptr;
    }
    struct http *http = g_new(struct http, 1);
    *http =
        (struct http){dlsym(library, "curl_easy_init"),     dlsym(library, "curl_easy_setopt"),
                      dlsym(library, "curl_easy_perform"),  dlsym(library, "curl_easy_getinfo"),
                      dlsym(library, "curl_easy_strerror"), dlsym(library, "curl_easy_cleanup")};
    http->curl = http->easy_init();
    configure(http, options);
    return http;
}

void http_free(struct http *http)
{
    http->easy_cleanup(http->curl);
    g_free(http->headers[2].data);
    g_free(http);
}

struct http_reply http_post(struct http *http, struct bytes body)
{
    struct http_reply reply = {};
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDS, body.data);
    http->easy_setopt(http->curl, CURLOPT_WRITEDATA, &reply);
    CURLcode code = http->easy_perform(http->curl);
    curl_off_t retry_after = 0;
    if (code == CURLE_OK) {
        http->easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &reply.status);
        http->easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after);
    } else {
        g_strlcpy(reply.reason, http->easy_strerror(code), sizeof reply.reason);
    }
    reply.retry_after = (u64)MAX(retry_after, 0);
    return reply;
}
