/*
 * A language whose runtime keeps stacks of its own. Each is one file, which fills in a
 * runtime_kind.
 */
#pragma once

#include "object/object.h"
#include "unwind/cfi.h"
#include "unwind/cut.h"
#include "unwind/derive.h"
#include "unwind/rule.h"

/*
 * One file's share of such a language. Each kind's own state starts with this, and never changes.
 */
struct runtime {
    const struct runtime_kind *kind;
};

/* What a runtime makes of a place in its code, beside its row. */
struct verdict {
    struct rule rule; /* one of the runtime's own, if its kind takes the step; else none */
    bool is_in_clone, may_be_root; /* as in struct site */
    bool is_unknown;               /* there is neither row nor rule */
    s32 facts[4];                  /* for its kind's use */
};

struct walk;
typedef void rule_taker(void *context, u64 address, struct rule rule);

struct runtime_kind {

    /* Borrows `object` and `cfi`. nullptr unless the file has code in the language. */
    struct runtime *(*open)(const struct object *object, Elf *elf, const struct cfi *cfi);
    void (*free)(struct runtime *runtime);
    /* Whether the FDE is of its code, and so is not to be used. */
    bool (*overrules)(const struct runtime *runtime, const struct fde *fde);
    /*
     * For a span that no other FDE covers: each rule, in order, with the address from which it
     * holds.
     */
    void (*list_rules)(const struct runtime *runtime, struct span span, rule_taker *take,
                       void *context);
    /* For a place in such a span. False if that is not its code after all. */
    bool (*study)(const struct runtime *runtime, struct text *text, struct position at,
                  struct verdict *verdict, struct row *row);
    /*
     * Moves `frame` from the walk's last frame to a caller, and may add frames on the way; or ends
     * the walk.
     */
    bool (*step)(struct walk *walk, struct frame_state *frame);
};

extern const struct runtime_kind go_runtime, ghc_runtime;

/* nullptr for a file that has only ordinary code. */
struct runtime *runtime_new(const struct object *object, Elf *elf, const struct cfi *cfi);
DECLARE_DESTRUCTOR(runtime)

/* The FDE at an address, unless it is overruled. `runtime` may be nullptr. */
bool runtime_find_fde(const struct runtime *runtime, const struct cfi *cfi, u64 address,
                      struct fde *fde);
