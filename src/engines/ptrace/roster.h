/*
 * The threads of a selection, found by polling /proc. Only a thread that has run can have made
 * another, so those that have long been idle are polled less often.
 */
#pragma once

#include "engines/ptrace/ledger.h"
#include "engines/selection.h"

struct member {
    struct task_label task;
    char state;              /* as ps shows it; 'X' at its last visit */
    struct task_times times; /* at the last poll */

    /* For the owner's use. It starts at zero. */
    struct ledger ledger;

    /* private */
    u64 last_active;
    u64 first_sp;
};

/* Borrows both. For a command, wick becomes the parent of its orphans, so as to find them. */
struct roster *roster_new(const struct selection *selection, struct processes *processes);
DECLARE_DESTRUCTOR(roster)

/* Polls the threads that are due, or all of them, and visits each. */
typedef void member_visitor(void *context, struct member *member);
void roster_poll(struct roster *roster, bool takes_all, member_visitor *visit, void *context);

/* Visits each as it was at its last poll. */
void roster_each(struct roster *roster, member_visitor *visit, void *context);

/* nullptr if it has gone. */
struct member *roster_find(const struct roster *roster, u32 tid);
