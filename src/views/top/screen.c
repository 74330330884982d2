#include "views/top/screen.h"

#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <term.h>
#include <termios.h>

#include "base/helper.h"
#include "views/terminal.h"

struct screen {
    FILE *input, *output;
    SCREEN *terminal;
    struct helper guard;
    bool is_shown;

    /* For the guard. */
    char *path;
    struct termios modes;
    const char *type; /* nullptr for that of TERM */
    GString *farewell;
};

static void guard(int socket, const void *context)
{
    const struct screen *screen = context;
    int terminal = open(screen->path, O_WRONLY | O_NOCTTY);
    if (read(socket, &(char){}, 1) == 0 &&
        write(terminal, screen->farewell->str, screen->farewell->len) >= 0)
        tcsetattr(terminal, TCSANOW, &screen->modes);
}

static FILE *open_copy(int fd, const char *mode)
{
    return fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), mode);
}

static bool is_usable(const char *type, int fd)
{
    if (setupterm(type, fd, &(int){}) != OK)
        return false;
    bool has_addressing = tigetstr("cup");
    del_curterm(cur_term);
    return has_addressing;
}

struct screen *screen_new(int input, int output, GError **error)
{
    owned(screen) screen = g_new(struct screen, 1);
    *screen = (struct screen){open_copy(input, "r"), open_copy(output, "w"),
                              .path = g_strdup(ttyname(output)), .farewell = g_string_new(nullptr)};
    if (!isatty(input) || tcgetattr(output, &screen->modes) != 0) {
        fail(error,
             "top needs a terminal for stdin and stdout: 'wick record' and 'wick report' do not");
        return nullptr;
    }
    /* Every terminal emulator can do what an xterm does, whatever it calls itself. */
    screen->type = is_usable(nullptr, output) ? nullptr : "xterm";
    return is_usable(screen->type, output) ||
                   fail(error, "top needs terminfo: install ncurses-base")
               ? g_steal_pointer(&screen)
               : nullptr;
}

void screen_free(struct screen *screen)
{
    screen_show(screen, false);
    g_clear_pointer(&screen->terminal, delscreen);
    g_clear_pointer(&screen->input, fclose);
    g_clear_pointer(&screen->output, fclose);
    g_string_free(screen->farewell, true);
    g_free(screen->path);
    g_free(screen);
}

static void set_up(struct screen *screen)
{
    enum {
        ESCAPE_MS = 25
    };
    /* ncurses would otherwise handle Ctrl-Z itself, behind the recorder's back. */
    sighandler_t on_stop = signal(SIGTSTP, SIG_IGN);
    screen->terminal = newterm(screen->type, screen->output, screen->input);
    signal(SIGTSTP, on_stop);
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_MS);
    curs_set(0);
    if (terminal_takes_colour() && start_color() == OK)
        use_default_colors();
    static const char *const resets[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    for (size_t i = 0; i < G_N_ELEMENTS(resets); i++)
        if (tigetstr(resets[i]))
            g_string_append(screen->farewell, tigetstr(resets[i]));
}

bool screen_show(struct screen *screen, bool is_shown)
{
    if (is_shown == screen->is_shown)
        return is_shown;
    pid_t foreground = tcgetpgrp(fileno(screen->input));
    if (is_shown && foreground > 0 && foreground != getpgrp())
        return false;
    screen->is_shown = is_shown;
    if (!is_shown) {
        endwin();
        helper_stop(&screen->guard);
        return false;
    }
    if (!screen->terminal)
        set_up(screen);
    helper_start(&screen->guard, "terminal-guard", guard, screen, nullptr);
    refresh();
    return true;
}

bool screen_fit(struct screen *screen)
{
    unsigned height = 0, width = 0;
    if (!terminal_size(fileno(screen->output), &height, &width) ||
        !is_term_resized((int)height, (int)width))
        return false;
    resizeterm((int)height, (int)width);
    return true;
}
