#include "process/trampolines.h"

#include "process/procfs.h"

struct trampolines {
    u32 pid;
    struct span span;
    struct cfi *cfi;
    struct code *code;
};

static size_t read_memory(const void *context, u64 address, void *buffer, size_t size)
{
    const struct trampolines *trampolines = context;
    if (!span_has(trampolines->span, address))
        return 0;
    return process_read_memory(trampolines->pid, address, buffer,
                               MIN(size, trampolines->span.end - address));
}

static bool starts_with_copies(struct text_source source, u64 start)
{
    enum {
        SHORTEST = 8,
        LONGEST = 32,
        SAMPLE = 256
    };
    struct text text;
    text_init(&text, source);
    size_t length = text_routine_end(&text, (struct span){start, start + SAMPLE}) - start;
    struct bytes code = text_bytes(&text, start, SAMPLE);
    for (size_t period = length; code.size == SAMPLE && length >= SHORTEST && period <= LONGEST;
         period++)
        if (memcmp(code.data, code.data + period, SAMPLE - period) == 0)
            return true;
    return false;
}

struct trampolines *trampolines_find(u32 pid, struct span span)
{
    struct trampolines probe = {pid, span};
    if (!starts_with_copies((struct text_source){read_memory, &probe}, span.start))
        return nullptr;
    struct trampolines *trampolines = g_memdup2(&probe, sizeof probe);
    trampolines->cfi = cfi_new(&(struct cfi_sections){});
    trampolines->code =
        code_new(&(struct code_description){trampolines->cfi, {read_memory, trampolines}, span, 0});
    return trampolines;
}

void trampolines_free(struct trampolines *trampolines)
{
    code_free(trampolines->code);
    cfi_free(trampolines->cfi);
    g_free(trampolines);
}

struct code *trampolines_code(struct trampolines *trampolines, u32 pid)
{
    trampolines->pid = pid;
    return trampolines->code;
}
