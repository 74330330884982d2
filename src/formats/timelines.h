/* Formats in JSON for viewers that show each thread's samples in time. */
#pragma once

#include "profile/calltree.h"

/*
 * Each takes the tree of one event's samples, by value, with its leaves and with no labels for
 * threads.
 */
typedef void timeline_writer(FILE *out, const struct calltree *tree);
timeline_writer speedscope_write, firefox_write, chrome_write;

struct tick {
    u64 time, end; /* the second is no later than the next one's time */
    u64 weight;
    u32 leaf;
};

struct track {
    const struct thread *thread;
    GArray *ticks; /* in order of time. Samples that have no time follow each other */
};

/* An array of struct track: one for each thread that has samples. */
GArray *tracks_new(const struct calltree *tree);

/* Sets `path`, an array of u32, to the nodes from the outermost down to `leaf`. */
void track_path(const struct calltree *tree, u32 leaf, GArray *path);

/* The thread's name, or one for samples that have no thread. */
const char *track_name(const struct calltree *tree, const struct track *track);
/* Its process's name, or else the same. */
const char *track_process_name(const struct calltree *tree, const struct track *track);
