#pragma once

/* The size of the terminal at `fd`; false if that is none. */
bool terminal_size(int fd, unsigned *height, unsigned *width);

/* False for a dumb terminal, and where NO_COLOR is set. */
bool terminal_takes_colour(void);
