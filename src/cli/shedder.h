/*
 * Keeps a long recording's memory flat. What is in the file need not be in memory too, so tables
 * that have grown large are emptied, and fill again with what is still in use.
 */
#pragma once

#include "engines/engine.h"
#include "profile/quality.h"
#include "profile/recording.h"

/* Set the first members, and leave the rest zero. */
struct shedder {
    struct engine *engine;
    struct quality *quality;
    bool keeps_threads, keeps_locations;

    /* private */
    u32 stacks_in_use;
    u64 last_renewal;
    bool is_named;
};

/* For before a flush. Locations can go only once all their names are in the file. */
void shedder_prepare(struct shedder *shedder);

/* Closes the files that no process has mapped for a while. */
void shedder_close_files(struct shedder *shedder);

/* For after a flush, once the samples are dropped. `writer` may be nullptr. */
void shedder_drop_threads(struct shedder *shedder, struct recording_writer *writer);

/* Likewise. `held` points to ids of stacks that the caller keeps, which get new ones. */
void shedder_drop_stacks(struct shedder *shedder, struct recording_writer *writer, GPtrArray *held);
