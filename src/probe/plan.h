/*
 * From descriptions to sites. A probe is what a user sees, such as f:return. A site is an
 * instruction that gets a uprobe. One site can serve several probes, and one probe can need
 * several.
 */
#pragma once

#include "engines/triggers.h"
#include "probe/flow.h"
#include "probe/signature.h"

struct plan_options {
    GArray *descriptions;
    struct debug_options debug;
    bool only_counts; /* so that any instruction which runs just as often can stand in for a site */
    bool pairs_calls; /* so that a function which has either of entry and return needs both */
    bool watches_unwinding;
    bool needs_registers; /* as they are at the very entry */
    bool reads_signatures;
    enum ghc_event sampled; /* or 0 */
};

struct traced_file {
    struct binary *binary;
    int fd;
    GPtrArray *sites;
    /* private */
    struct catalog *catalog;
    struct signatures *signatures;
    struct inroads *inroads;
    struct symtab *runtime_frames;
    GHashTable *site_at, *function_at;
    GPtrArray *ifuncs;
};

struct traced_function {
    const char *name;
    struct traced_file *file;
    u64 address;
    struct signature *signature; /* may be nullptr */
    struct probe *entry, *exit;  /* nullptr unless it was asked for */
    const struct probe_site *entry_site;
    bool is_go;
    bool has_returns; /* they are probed, if it has any */
    /* private */
    struct routine routine;
    unsigned wanted;
    GArray *offsets; /* the addresses of the instructions that were asked for */
};

struct probe {
    char *name; /* FUNCTION:WHERE */
    const struct traced_function *function;
    u64 address;
    enum role role;
    GArray *counters; /* of struct counter: its count is their sum */
};

struct counter {
    const struct probe_site *site;
    enum role role;
};

struct probe_site {
    u32 number;
    u64 address;
    struct site_rule rule;
    const struct traced_function *function; /* whose entry or return it is, if either */
    bool is_tail_call;
    bool is_refused; /* by the kernel */
    char *name;      /* FUNCTION:OFFSET */
    struct traced_file *file;
};

struct plan {
    GPtrArray *files, *functions, *probes, *sites;
    GPtrArray *notes; /* on what could not be probed; the owner takes them out */
    /* private */
    struct plan_options options;
    GHashTable *matched; /* the texts of descriptions */
};

/* Borrows what `options` points to. */
struct plan *plan_new(const struct plan_options *options);
DECLARE_DESTRUCTOR(plan)

/*
 * Takes over `fd`, and plans the probes in its file unless that is known. nullptr if it is not
 * native code. `error` tells of an offset at which no instruction starts; the rest are planned even
 * so.
 */
struct traced_file *plan_add_file(struct plan *plan, int fd, const char *path, bool is_program,
                                  GError **error);

/* It is read when it is first needed. */
struct catalog *plan_catalog(struct traced_file *file);

struct ifunc {
    struct traced_function request; /* its address is the resolver's */
    GPtrArray *sites;               /* the resolver's returns */
    bool is_resolved;
};

/* Plans the probes of an IFUNC, now that its implementation is known. */
void plan_resolve(struct plan *plan, struct ifunc *ifunc, u64 implementation);

/*
 * Fails for the first description that has matched nothing, and suggests near names. Unless
 * `is_final`, it passes one whose module is yet to be loaded and, with `needs_module`, one that
 * names none.
 */
bool plan_check_matches(struct plan *plan, bool is_final, bool needs_module, GError **error);
