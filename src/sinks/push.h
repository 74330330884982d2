/*
 * Sends profiles to Grafana Pyroscope from a thread of its own, so that no server can hold up
 * sampling.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct push_options {
    char *url, *tenant;
    char **labels;
};

/*
 * Borrows `options`. It takes the credentials out of the environment, so that a command which is
 * launched afterwards does not get them.
 */
struct pusher *pusher_new(const struct push_options *options, GError **error);
DECLARE_DESTRUCTOR(pusher)

/* Takes over `profile`, and does not wait. */
void pusher_add(struct pusher *pusher, struct profile *profile);

/* The next trouble to tell the user of, as a new string; or nullptr. */
char *pusher_take_news(struct pusher *pusher);

struct push_counts {
    u64 sent, dropped; /* samples */
};

/* Gives what is still queued a few seconds. */
struct push_counts pusher_finish(struct pusher *pusher);
