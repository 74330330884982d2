/* The recording file: a profile as a series of chunks, each of which adds to those before it. */
#pragma once

#include "base/budget.h"
#include "base/cursor.h"
#include "profile/profile.h"

/* No text starts with it. */
#define RECORDING_FIRST_BYTE 0x89

/* Borrows `fd`. Nothing is written before the first flush. */
struct recording_writer *recording_writer_new(int fd);
DECLARE_DESTRUCTOR(recording_writer)

/*
 * Appends what the profile has gained since the last flush, of its samples those from index
 * `first_sample` on. The caller may then drop the samples. Until the profile is
 * finished, what a pipe has no room for is kept for the next flush.
 */
bool recording_flush(struct recording_writer *writer, const struct profile *profile,
                     guint first_sample, GError **error);

/*
 * For when such a table is about to be emptied, which would grow without end on a busy machine.
 * Call it after a flush. The file lists an entry again if it is seen again.
 */
void recording_drop_threads(struct recording_writer *writer);
void recording_drop_stacks(struct recording_writer *writer);
void recording_drop_locations(struct recording_writer *writer);

/* Gives every good chunk of a file that is damaged or cut off. Locations may lack names. */
struct profile *recording_read(struct bytes bytes, struct budget *budget, GError **error);
