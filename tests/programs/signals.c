/* Prints each signal that it gets, until SIGTERM. */
#include <signal.h>
#include <unistd.h>

#include "program.h"

static void print_signal(int signal)
{
    char line[] = {(char)('0' + signal / 10), (char)('0' + signal % 10), '\n'};
    if (write(STDOUT_FILENO, line, sizeof line) < 0 || signal == SIGTERM)
        _exit(7);
}

int main(void)
{
    static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,
                                 SIGUSR1, SIGUSR2, SIGTERM, SIGCONT};
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        signal(caught[i], print_signal);
    printf("ready %d\n", getpid());
    fflush(stdout);
    burn(60000);
}
