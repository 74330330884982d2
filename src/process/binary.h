/* A file of code that some process ran, with what unwinding and naming need from it. */
#pragma once

#include "symbols/symbolizer.h"
#include "unwind/code.h"

#define VDSO_PATH "[vdso]"

struct binary {
    struct symbol_sources sources; /* never change, so any thread may use them */
    const char *identity;          /* as in struct module */
    struct code *code;             /* for the thread that unwinds */
    u32 module;                    /* for the owner's use */
};

/* Takes over `object`, and copies its unwind tables. NULL if the file changed meanwhile. */
struct binary *binary_new(struct object *object, const char *path);
DECLARE_DESTRUCTOR(binary)

/* The file at `path`, if it is the one that had this identity; else NULL. */
struct binary *binary_reopen(const char *path, const char *identity);
