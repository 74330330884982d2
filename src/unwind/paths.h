/* A depth-first search of the paths through machine code, with a symbolic machine on each. */
#pragma once

#include <glib.h>

#include "isa/text.h"
#include "unwind/machine.h"

/* Where a frame is: at an instruction that has not run yet, or in the call before it. */
struct position {
    u64 pc;
    bool is_in_call;
};

struct path {
    struct machine machine;
    /*
     * The calls passed that may never return. For those made with the stack pointer at a known
     * distance from its own or the frame pointer's starting value: a bit for that distance, modulo
     * the stack's alignment.
     */
    bool has_doubtful_call;
    u16 call_alignments[2];
    u64 last_branch;
};

struct search {
    struct text *text;
    struct span bounds;   /* a path ends where it runs off the end of these */
    bool is_confined;     /* and also where it jumps out of them */
    struct position goal; /* at address 0 to seek the exits */
    bool needs_return;    /* a tail call through a slot is then no exit */
    u32 budget;           /* how many more instructions may be decoded */
    /* If set, says whether the function at `callee` is sure to be able to return. */
    bool (*can_return)(struct search *search, u64 callee);
    struct path path;
    /* private */
    GArray *pending, *branches;
    bool is_following;
};

/* Starts at `pc`, once the public members above `path` are set. */
void search_begin(struct search *search, u64 pc);
void search_end(struct search *search);

/* Has the current path pass a call, whose target is 0 unless known. */
void search_pass_call(struct search *search, u64 callee);

/*
 * Goes on until `path` is at the goal, or at an exit with its stack pointer on the return address.
 * False once no path or no budget is left.
 */
bool search_next(struct search *search);
