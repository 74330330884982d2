/* The whole terminal, under ncurses. It is given back as it was however wick ends. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/* Borrows the terminal's descriptors. Nothing shows before screen_show(). */
struct screen *screen_new(int input, int output, GError **error);
DECLARE_DESTRUCTOR(screen)

/* Says whether it shows now, which it does not while wick is in the background. */
bool screen_show(struct screen *screen, bool is_shown);

/* Follows a change in the terminal's size, and says whether there was one. */
bool screen_fit(struct screen *screen);
