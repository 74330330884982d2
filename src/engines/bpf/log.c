#include "engines/bpf/log.h"

#include <bpf/libbpf.h>
#include <glib.h>

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_WARN && g_getenv("WICK_BPF_LOG"))
        g_logv("libbpf", G_LOG_LEVEL_MESSAGE, format, arguments);
    return 0;
}

void bpf_log_if_asked(void)
{
    libbpf_set_print(print_if_asked);
}
