/* Scope cleanup for what GLib's g_autoptr does not cover. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline void fd_clear(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline int fd_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

#define auto_close __attribute__((cleanup(fd_clear)))

/* Declares the destructor `name`_free(), which owned(`name`) calls. */
#define DECLARE_DESTRUCTOR(name)                                   \
    struct name;                                                   \
    void name##_free(struct name *);                               \
    static inline void name##_clear_pointer(struct name **pointer) \
    {                                                              \
        if (*pointer)                                              \
            name##_free(*pointer);                                 \
    }

/* A pointer to a struct `name` that is freed when it goes out of scope. */
#define owned(name) __attribute__((cleanup(name##_clear_pointer))) struct name *

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
