/*
 * The command writes to the same terminal, so a line redrawn with a carriage return would overwrite
 * its output. Instead the last row is taken out of the scrolling region, and the cursor is put back
 * after each update. A helper process gives the row back if wick is killed.
 */
#include "views/status.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "base/helper.h"
#include "views/terminal.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define SCROLL_ALL "\033[r"
#define CLEAR_LAST_ROW "\033[9999;1H\033[m\033[2K"
#define GIVE_BACK SAVE_CURSOR SCROLL_ALL CLEAR_LAST_ROW RESTORE_CURSOR

struct status {
    unsigned rows; /* that the terminal had when its last one was taken; 0 while it is not */
    struct helper guard;
};

struct status *status_new(void)
{
    return g_new0(struct status, 1);
}

void status_free(struct status *status)
{
    status_hide(status);
    g_free(status);
}

static bool put(const char *text)
{
    return write(STDERR_FILENO, text, strlen(text)) >= 0;
}

static void guard(int socket, const void *)
{
    char nothing = 0;
    if (read(socket, &nothing, 1) == 0)
        put(GIVE_BACK);
}

static void give_back(struct status *status, const char *sequence)
{
    if (status->rows)
        put(sequence);
    helper_stop(&status->guard);
    status->rows = 0;
}

void status_hide(struct status *status)
{
    give_back(status, GIVE_BACK);
}

/* A program that turns line editing off draws on the whole screen. */
static bool is_free_to_use(void)
{
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) &&
           (foreground < 0 || foreground == getpgrp()) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void status_show(struct status *status, const char *text)
{
    unsigned rows = 0, columns = 0;
    if (!terminal_size(STDERR_FILENO, &rows, &columns) || rows < 3 || !is_free_to_use()) {
        give_back(status, SAVE_CURSOR SCROLL_ALL RESTORE_CURSOR);
        return;
    }
    if (!status->guard.pid &&
        !helper_start(&status->guard, "terminal-guard", guard, nullptr, nullptr))
        return;

    g_autoptr(GString) update = g_string_new(nullptr);
    /* Down a row and up again scrolls if the cursor is on the last row, and else does nothing. */
    if (rows != status->rows)
        g_string_printf(update, "\033D\033[A" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR, rows - 1);
    g_string_append_printf(update, SAVE_CURSOR CLEAR_LAST_ROW "\033[7m %.*s \033[m" RESTORE_CURSOR,
                           (int)(columns - MIN(columns, 3)), text);
    put(update->str);
    status->rows = rows;
}
