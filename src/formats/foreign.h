/* What the readers of other tools' named stacks share. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* A profile that says nothing of which stacks are whole. */
struct profile *foreign_profile_new(const char *format);

/* The location of one of wick's own markers, such as "[sleeping]"; else 0. */
u32 foreign_add_marker(struct profile *profile, const char *name);

struct foreign_frame {
    const char *name;
    enum module_kind kind;
    const char *module; /* may be nullptr */
    u64 address;        /* or 0 */
};

u32 foreign_add_location(struct profile *profile, struct foreign_frame frame);

/* `locations` is an array of u32, the innermost first. */
u32 foreign_add_stack(struct profile *profile, const GArray *locations);

/* Adds to the total of a profile's weights, and fails if that is more than the views can sum. */
bool foreign_add_weight(u64 *total, u64 weight, GError **error);

/* Cuts off a "+0x1f" or a "+31". */
void foreign_cut_offset(char *name);

/* Puts a symbol in `name` as wick would show it. Other tools leave some mangled, or half so. */
void foreign_demangle(const char *symbol, GString *name);

/* Remembers the location for each distinct spelling of a frame, which is parsed only once. */
struct spellings {
    struct intern texts;
    GArray *locations;
    struct profile *profile;
    u32 (*parse)(struct profile *profile, char *spelling);
};

struct spellings *spellings_new(struct profile *profile, u32 (*parse)(struct profile *, char *));
DECLARE_DESTRUCTOR(spellings)

static inline u32 spellings_find(struct spellings *spellings, const char *text, size_t length)
{
    u32 id = intern_add_string(&spellings->texts, text, length);
    if (id == spellings->locations->len) {
        g_autofree char *copy = g_strndup(text, length);
        u32 location = spellings->parse(spellings->profile, copy);
        g_array_append_val(spellings->locations, location);
    }
    return g_array_index(spellings->locations, u32, id);
}
