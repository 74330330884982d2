/*
 * The one model: every reader fills it and every view reads it.
 *
 * A sample points to a stack, a stack is a location on top of its caller's stack, and a location is
 * an address in a module. Names come later and apart: a location gets a frame, and an inlined frame
 * points to the one that it was inlined into. All are interned, ids only grow, whatever an entry
 * points to has a lower id, and id 0 is "none". Only a long recording empties tables.
 */
#pragma once

#include "base/pairs.h"
#include "base/scope.h"

/* The recording file holds these numbers. */
enum module_kind {
    MODULE_FILE = 1,          /* addresses are link-time addresses */
    MODULE_UNREADABLE = 2,    /* a file that could not be read: addresses are offsets in it */
    MODULE_GENERATED = 3,     /* anonymous memory */
    MODULE_KERNEL = 4,        /* addresses count from the start of the kernel's code */
    MODULE_KERNEL_LOADED = 5, /* its modules and BPF programs, from a point that is not kept */
    MODULE_CUT = 6,           /* stands for missing frames; `path` is the reason */
    MODULE_WAIT = 7,          /* stands for time off a CPU; `path` is what the thread was doing */
    MODULE_INLINED = 8,       /* of imported frames that are only known to have been inlined */
};

struct module {
    u32 kind;
    u32 path;
    /* Tells this content from any other: a build id, or a size and a time. */
    u32 identity;
};

struct location {
    u64 address; /* inside the sampled instruction or the call */
    u32 module;
    u32 unused;
};

struct frame {
    u32 name, file, line;
    u32 inlined_into;
};

struct stack {
    u32 caller, location;
};

struct thread {
    u32 pid, tid;
    u32 name, process_name;
};

struct event {
    u32 name, unit;
};

enum {
    SAMPLE_WALKED_IN_KERNEL = 1
};

enum {
    FRACTION_SCALE = 1000000
};

struct sample {
    union {
        u64 time;  /* since the start of the recording */
        u64 count; /* in an aggregate: how many samples it sums; 0 if that is its weight */
    };
    u64 weight; /* in the event's unit */
    u32 stack, thread, event, flags;
};

struct facts {
    u32 command, engine;
    u64 start_time; /* since the Unix epoch */
    u64 duration;
    u64 frequency;
    u64 cpu_time; /* that the target used while sampling was on; 0 if not known */
    u64 lost;     /* samples that were taken and never arrived */
    bool is_finished;
};

struct naming {
    u32 location, frame;
};

struct profile {
    struct intern strings, modules, locations, frames, threads, events;
    struct pairs stacks;
    GArray *samples;
    GArray *namings; /* in the order in which they were made */
    GArray *notes;   /* strings that tell why some names are missing */
    struct facts facts;
    u64 damaged_bytes; /* of the file that it was read from */
    /*
     * It has only sums, as folded stacks and pprof have. Its samples have no time, and keep their
     * order.
     */
    bool is_aggregate;
    bool hides_cuts;   /* it came from a tool that does not say which stacks are whole */
    bool is_imported;  /* just now, so that its notes are news */
    u64 weight_scale;  /* 1, or FRACTION_SCALE if some counts have fractions */
    struct span range; /* of time that a filter has kept; all zero if it has kept all */
    /* private */
    GArray *location_frames;
};

struct profile *profile_new(void);
DECLARE_DESTRUCTOR(profile)

/* For a profile that has no samples left. */
void profile_drop_threads(struct profile *profile);
void profile_drop_stacks(struct profile *profile);
/*
 * For one that has neither of those: empties the tables of locations, modules, frames and strings.
 * Events keep their ids. `held` points to ids of strings, which get new ones.
 */
void profile_drop_locations(struct profile *profile, const GPtrArray *held);

/*
 * Names come from programs and files, so they are made inert as they come in: a control character
 * or a byte that is not UTF-8 becomes \xNN. Views have only their own markup to escape.
 */
u32 profile_add_string(struct profile *profile, const char *text);

/* The location that stands for frames which are missing for this reason. */
u32 profile_add_cut(struct profile *profile, const char *reason);
/* The location that ends the stack of a thread which is off its CPU, such as "sleeping". */
u32 profile_add_wait(struct profile *profile, const char *state);

void profile_name_location(struct profile *profile, u32 location, u32 frame);
/* Gives the location a single frame that has only a name. */
void profile_name_function(struct profile *profile, u32 location, const char *name);

/* For a location whose address is not known, a number that tells it from others. */
#define MADE_UP_ADDRESS(number) (1ULL << 62 | (number))

/* A location that has this frame. If its address already has another, it gets a made-up one. */
u32 profile_add_named_location(struct profile *profile, struct location location, u32 frame);

/* 0 if it is made up. */
u64 profile_real_address(const struct profile *profile, u32 location);

/* Adds a note, unless it is there already. */
void profile_add_note(struct profile *profile, const char *text);
/* Adds these strings, and empties the array. */
void profile_take_notes(struct profile *profile, GPtrArray *notes);

/* Whether the location's frame only stands in for a name. */
bool profile_is_nameless(const struct profile *profile, u32 location);

/* The location's innermost frame, or 0 until it is named. */
static inline u32 profile_frame_of(const struct profile *profile, u32 location)
{
    const GArray *frames = profile->location_frames;
    return location < frames->len ? g_array_index(frames, u32, location) : 0;
}

static inline const char *profile_string(const struct profile *profile, u32 id)
{
    return intern_string(&profile->strings, id);
}

#define PROFILE_TABLE(type)                                                                \
    static inline u32 profile_add_##type(struct profile *profile, struct type entry)       \
    {                                                                                      \
        return intern_add(&profile->type##s, entry);                                       \
    }                                                                                      \
    static inline const struct type *profile_##type(const struct profile *profile, u32 id) \
    {                                                                                      \
        return intern_key(&profile->type##s, struct type, id);                             \
    }

/* profile_add_module() and profile_module(), and so on. An addition moves a table's entries. */
PROFILE_TABLE(module)
PROFILE_TABLE(location)
PROFILE_TABLE(frame)
PROFILE_TABLE(thread)
PROFILE_TABLE(event)

static inline u32 profile_add_stack(struct profile *profile, struct stack stack)
{
    return pairs_add(&profile->stacks, stack.caller, stack.location);
}

static inline const struct stack *profile_stack(const struct profile *profile, u32 id)
{
    return intern_key(&profile->stacks, struct stack, id);
}

static inline const struct module *profile_module_of(const struct profile *profile, u32 location)
{
    return profile_module(profile, profile_location(profile, location)->module);
}

/* Whether the stack is of time off a CPU. */
static inline bool profile_is_wait(const struct profile *profile, u32 stack)
{
    return profile_module_of(profile, profile_stack(profile, stack)->location)->kind == MODULE_WAIT;
}

/* A new array of the weight of the samples that end at each stack. */
u64 *profile_weigh_stacks(const struct profile *profile);

/* The event of its first sample or, if it has none, its first event. */
const struct event *profile_main_event(const struct profile *profile);

/* Whether that event's unit is time. */
bool profile_is_of_time(const struct profile *profile);

static inline const struct sample *profile_sample(const struct profile *profile, guint index)
{
    return &g_array_index(profile->samples, struct sample, index);
}

/* How many samples one stands for. */
static inline u64 profile_count_of(const struct profile *profile, const struct sample *sample)
{
    u64 scale = profile->weight_scale;
    return !profile->is_aggregate ? 1
           : sample->count        ? sample->count
                                  : (sample->weight + scale / 2) / scale;
}

u32 profile_add_named_event(struct profile *profile, const char *name, const char *unit);
