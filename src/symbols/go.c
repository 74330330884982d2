/* Go's own table has names, lines and inlined calls, and no build leaves it out. */
#include "unwind/go.h"

#include "symbols/language.h"

static void go_add_symbols(const struct runtime *runtime, Elf *, struct symtab *symtab)
{
    struct go_function function;
    for (u32 i = 0; go_table_function(go_runtime_table(runtime), i, &function); i++)
        if (go_value_at(go_runtime_table(runtime), &function, GO_LINE, function.span.start) >= 0)
            symtab_add_symbol(symtab, (struct symbol){function.span.start,
                                                      function.span.end - function.span.start,
                                                      function.name});
}

/* With cgo, the table also lists functions in C, but has no lines for them. */
static bool go_describe(const struct naming_aids *naming, u64 address, GArray *frames)
{
    const struct go_table *table = go_runtime_table(naming->runtime);
    struct go_function function;
    if (!go_table_find(table, address, &function) || !*function.name ||
        go_value_at(table, &function, GO_LINE, address) < 0)
        return false;
    guint first = frames->len;
    for (const char *inlined = function.name; inlined;) {
        struct source_frame frame = {nullptr, go_file_at(table, &function, address),
                                     (u32)MAX(go_value_at(table, &function, GO_LINE, address), 0)};
        bool is_own = go_value_at(table, &function, GO_INLINED_CALL, address) < 0;
        inlined = go_inlined_call_at(table, &function, &address);
        frame.name = inlined ? inlined : function.name;
        /* The line of an inlined call whose name is lost goes to no other. */
        if (!inlined && !is_own)
            frame = (struct source_frame){function.name};
        g_array_insert_val(frames, first, frame);
    }
    return true;
}

const struct language go_language = {&go_runtime, .has_calls = true, go_add_symbols, go_describe};
