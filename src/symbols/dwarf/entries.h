/* The debugging information entries of a unit, cut down to what naming needs. */
#pragma once

#include "base/scope.h"
#include "symbols/dwarf/forms.h"

enum slot {
    SLOT_LOW_PC,
    SLOT_HIGH_PC,
    SLOT_RANGES,
    SLOT_NAME,
    SLOT_LINKAGE_NAME,
    SLOT_ORIGIN, /* the abstract origin, or the specification */
    SLOT_CALL_FILE,
    SLOT_CALL_LINE,
    /* With the name and the line, the span of one of GHC's source notes. */
    SLOT_COLUMN,
    SLOT_LAST_LINE,
    SLOT_LAST_COLUMN,
    /* Only a unit's own entry has these. */
    SLOT_LANGUAGE,
    SLOT_LINES,
    SLOT_DIRECTORY,
    SLOT_STRINGS_BASE,
    SLOT_ADDRESSES_BASE,
    SLOT_RANGES_BASE,
    SLOT_SPLIT_NAME,
    SLOT_SPLIT_ID,
    SLOT_COUNT,
};

/* What entries of one kind have in common. */
struct abbreviation {
    u64 code;
    u32 first_field, field_count;
    u32 first_skip, skip_count;
    u16 tag;
    bool has_children, has_code;
};

/* The table that starts at `cursor`. It ends early where the cursor does. */
struct abbreviations *abbreviations_new(struct cursor *cursor, struct encoding encoding);
DECLARE_DESTRUCTOR(abbreviations)

/* Reads the code that starts an entry. nullptr at the end of a list of children, or if it breaks.
 */
const struct abbreviation *entry_begin(const struct abbreviations *table, struct cursor *cursor);

struct entry {
    u64 offset; /* set only by the unit that it is read through */
    struct attribute at[SLOT_COUNT];
};

/* One of these takes the rest of the entry. */
void entry_read(const struct abbreviations *table, const struct abbreviation *kind,
                struct cursor *cursor, struct entry *entry);
void entry_skip(const struct abbreviations *table, const struct abbreviation *kind,
                struct cursor *cursor);
