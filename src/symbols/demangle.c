#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler takes stack in proportion to the symbol. */
    SYMBOL_MAX = 16384,
    /* Substitutions let a short symbol stand for a name of exponential length. */
    DEMANGLED_MAX = 65536,
};

struct output {
    GString *name;
    jmp_buf too_long;
};

static void append(const char *text, size_t length, void *opaque)
{
    struct output *output = opaque;
    if (output->name->len + length > DEMANGLED_MAX)
        longjmp(output->too_long, 1); /* the demanglers that call back allocate nothing */
    g_string_append_len(output->name, text, (gssize)length);
}

static bool demangle_into(const char *symbol, GString *name)
{
    struct output output = {.name = name};
    if (setjmp(output.too_long))
        return false;
    /* Rust's older symbols are valid C++ symbols too, so Rust goes first. */
    g_string_truncate(name, 0);
    if (rust_demangle_callback(symbol, 0, append, &output))
        return true;
    g_string_truncate(name, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append, &output);
}

void demangle(const char *symbol, GString *name)
{
    size_t length = strcspn(symbol, "@");
    g_autofree char *plain = g_strndup(symbol, length ? length : strlen(symbol));
    if (*plain != '_' || length > SYMBOL_MAX || !demangle_into(plain, name))
        g_string_assign(name, plain);
}
