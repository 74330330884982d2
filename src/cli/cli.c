#include "cli/cli.h"

#include <stdio.h>
#include <sys/resource.h>

#include "base/inert.h"

void operands_clear(struct operands *operands)
{
    g_strfreev(operands->words);
}

/* `word` is "-F" or "--frequency". */
static bool takes_value(const GOptionEntry *const *tables, const char *word)
{
    for (; *tables; tables++)
        for (const GOptionEntry *option = *tables; option->long_name; option++)
            if (g_str_has_prefix(word, "--")
                    ? g_str_equal(word + 2, option->long_name)
                    : word[0] == '-' && word[1] && word[1] == option->short_name && !word[2])
                return option->arg != G_OPTION_ARG_NONE;
    return false;
}

bool cli_parse(const struct cli_command *command, char **argv, const GOptionEntry *const *tables,
               struct operands *operands, GError **error)
{
    g_autofree char *name = g_strconcat("wick ", command->name, nullptr);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->examples);
    for (const GOptionEntry *const *table = tables; *table; table++)
        g_option_context_add_main_entries(context, *table, nullptr);

    /* GLib takes "-F 99" but not "-F99", which is how perf's users type it. */
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char **word = argv;
    for (bool is_value = false; *word && !g_str_equal(*word, "--"); word++) {
        const char *text = *word;
        bool is_joined = !is_value && text[0] == '-' && text[1] && text[2] &&
                         takes_value(tables, (char[]){'-', text[1], '\0'});
        is_value = !is_value && takes_value(tables, text);
        if (is_joined)
            g_strv_builder_add(words, (char[]){'-', text[1], '\0'});
        g_strv_builder_add(words, is_joined ? text + 2 : text);
    }
    g_auto(GStrv) rest = g_strv_builder_end(words);
    if (!g_option_context_parse_strv(context, &rest, error))
        return false;
    *operands = (struct operands){g_strdupv(rest + 1), *word ? word + 1 : nullptr};
    return true;
}

bool cli_choose(const char *option, const char *value, const char *const *choices, int *index,
                GError **error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (!value || g_str_equal(value, choices[*index]))
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, "%s cannot be '%s': it takes %s", option, value, list);
}

bool cli_check_range(const char *option, int value, int max, GError **error)
{
    return (value >= 1 && value <= max) || fail(error, "%s must be from 1 to %d", option, max);
}

bool cli_check_min_percent(double percent, GError **error)
{
    return (percent >= 0 && percent <= 100) || fail(error, "--min-percent must be from 0 to 100");
}

bool cli_parse_pid(const char *text, u32 *pid, GError **error)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, nullptr))
        return fail(error, "'%s' is not a process id", text);
    *pid = (u32)number;
    return true;
}

void cli_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *inert = make_inert(text);
    fprintf(stderr, "wick: %s\n", inert);
}

int cli_fail(const GError *error, int status)
{
    cli_say("%s", error->message);
    return status;
}

int cli_misused(const struct cli_command *command, const GError *error)
{
    cli_say("%s (see 'wick %s --help')", error->message, command->name);
    return STATUS_USAGE;
}
