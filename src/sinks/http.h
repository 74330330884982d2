/* Posts protocol buffers to one URL, and follows no redirect. One thread at a time uses it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/scope.h"

struct http_options {
    const char *url;
    const char *header;                  /* a further one, or nullptr */
    const char *user, *password, *token; /* each may be nullptr */
    const int *is_cancelled;             /* ends a transfer once it is set */
    bool avoids_proxies;                 /* that the environment names */
};

struct http *http_new(const struct http_options *options, GError **error);
DECLARE_DESTRUCTOR(http)

struct http_reply {
    long status;      /* 0 if there was no answer */
    u64 retry_after;  /* in seconds, or 0 */
    char reason[256]; /* the start of the answer, or why there was none */
};

struct http_reply http_post(struct http *http, struct bytes body);
