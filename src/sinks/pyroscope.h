/* A profile as requests to Grafana Pyroscope, each within its default limits. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct push_request {
    GBytes *body;
    u64 samples;
    u64 start_time; /* since the Unix epoch */
};

void push_request_free(struct push_request *request);

/* Each is NAME=VALUE. */
bool pyroscope_check_labels(char **labels, GError **error);

/* Appends a struct push_request for each. Unless the labels name a service, each program is one. */
void pyroscope_encode(const struct profile *profile, char **labels, GQueue *requests);
