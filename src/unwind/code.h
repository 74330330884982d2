/* The code of one file as the unwinder sees it, and what it has found out about each address. */
#pragma once

#include "isa/idioms.h"
#include "unwind/runtime.h"

/* What a site's row rests on. */
enum basis {
    BASIS_NONE,       /* nothing: there is no row */
    BASIS_UNREADABLE, /* nothing, because the file could not be read */
    BASIS_TABLE,      /* the file's CFI, or its runtime */
    BASIS_CODE,       /* the machine code, beyond doubt */
    BASIS_LIKELY,     /* the machine code; the rest of the walk has to bear it out */
    BASIS_GENERATED,  /* the habit of JIT compilers to keep frame pointers; likewise */
    BASIS_BUILT_IN,   /* that habit, in the code that such a compiler ships ready-made; likewise */
};

/* A place at which a frame was seen. */
struct site {
    struct code *code; /* nullptr for the two sites below */
    struct position at;
    /* A link-time address in the instruction that the frame is at: its call, if it is in one. */
    u64 address;
    enum basis basis;
    const struct derived *derived; /* shared with other sites, and never nullptr */
    enum handover handover;        /* of an exception to its handler */
    struct verdict *verdict;       /* of the runtime whose code this is, or nullptr */

    bool awaits_audit : 1;      /* its CFI has not been held against its code */
    bool is_implausible : 1;    /* a return address that no call precedes */
    bool is_direct_call : 1;    /* a return address of a call to a fixed target */
    bool is_entry_code : 1;     /* a root, when at the process's first stack pointer */
    bool is_in_clone : 1;       /* a root, when in the new thread */
    bool may_be_root : 1;       /* as its own step decides */
    bool contradicts_table : 1; /* the CFI that covers it would lead elsewhere */

    u32 location; /* for the owner's use */
};

/* Every address in anonymous memory, and every address in a file that could not be read. */
extern const struct site site_of_generated_code, site_of_unreadable_code;

struct code_description {
    const struct cfi *cfi; /* borrowed */
    struct text_source text;
    struct span span;
    u64 entry;
    const struct runtime *runtime; /* borrowed; may be nullptr */
};

struct code *code_new(const struct code_description *description);
DECLARE_DESTRUCTOR(code)

const struct code_description *code_describe(const struct code *code);

/* Unlike its address, it is never another's. */
u64 code_serial(const struct code *code);

struct site *code_site(struct code *code, struct position at);
/* Ends the life of every site so far. */
void code_forget_sites(struct code *code);

static inline bool site_has_own_step(const struct site *site)
{
    return site->verdict && site->verdict->rule.kind >= RULE_OF_RUNTIME;
}

/* Holds the site's CFI against its code, unless that was done. Returns whether its row changed. */
bool site_audit(const struct site *site);

/* Gives a site that has no row one on BASIS_BUILT_IN. */
void site_presume(const struct site *site, const struct row *row);

/* A likely row for the site, for when the register that its own row needs is lost. */
bool site_row_on_stack_pointer(const struct site *site, struct row *row);
