#include "views/terminal.h"

#include <glib.h>
#include <sys/ioctl.h>

bool terminal_size(int fd, unsigned *height, unsigned *width)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return false;
    *height = size.ws_row ? size.ws_row : 24;
    *width = size.ws_col ? size.ws_col : 80;
    return true;
}

bool terminal_takes_colour(void)
{
    const char *refusal = g_getenv("NO_COLOR");
    return !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}
