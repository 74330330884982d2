#include "base/error.h"

#include <errno.h>

GQuark wick_error_quark(void)
{
    return g_quark_from_static_string("wick");
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(WICK_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, WICK_ERROR, code, "%s: %s", what, g_strerror(code));
    return false;
}
