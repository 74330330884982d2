#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "base/naming.h"
#include "cli/cli.h"

static const struct cli_command *const commands[] = {
    &flame_command, &record_command, &report_command,    &diff_command,
    &top_command,   &stack_command,  &trace_command,     &export_command,
    &info_command,  &doctor_command, &symbolize_command,
};

static void write_usage(FILE *out)
{
    fputs("wick profiles programs as they ship, with whole call stacks.\n\n"
          "Usage: wick COMMAND [OPTION...]\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo start: wick flame -- ./program\n"
          "For a command's options: wick COMMAND --help\n",
          out);
}

static int refuse(const char *word)
{
    const char *nearest = nullptr;
    unsigned least = 3;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const char *name = commands[i]->name;
        unsigned distance = g_str_has_prefix(name, word) ? 1 : edit_distance(word, name);
        if (distance < least)
            least = distance, nearest = name;
    }
    if (nearest)
        cli_say("'%s' is not a wick command: did you mean '%s'?", word, nearest);
    else
        cli_say("'%s' is not a wick command (see 'wick --help')", word);
    return STATUS_USAGE;
}

/* A file that wick opens must not take the place of a closed stream. Commands find them closed. */
static void occupy_closed_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        write_usage(stderr);
        return STATUS_USAGE;
    }
    if (argc == 3 && g_str_equal(argv[1], "help"))
        argv[1] = argv[2], argv[2] = "--help";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i]->name))
            return commands[i]->run(argv + 1);

    if (g_strv_contains((const char *[]){"--help", "-h", "help", nullptr}, argv[1])) {
        write_usage(stdout);
    } else if (g_str_equal(argv[1], "--version")) {
        puts("wick " WICK_VERSION);
    } else {
        return refuse(argv[1]);
    }
    return EXIT_SUCCESS;
}
