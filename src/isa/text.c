#include "isa/text.h"

#include <glib.h>

void text_init(struct text *text, struct text_source source)
{
    text->source = source;
    text->window = (struct span){};
}

static void fetch(struct text *text, u64 start)
{
    size_t size = text->source.read(text->source.context, start, text->buffer, sizeof text->buffer);
    text->window = (struct span){start, start + size};
}

struct bytes text_bytes(struct text *text, u64 address, size_t size)
{
    if (!span_has(text->window, address) || text->window.end - address < size) {
        fetch(text, address - address % TEXT_ALIGNMENT);
        /* A segment may start anywhere. */
        if (!span_has(text->window, address))
            fetch(text, address);
    }
    return (struct bytes){text->buffer + (address - text->window.start),
                          MIN(size, text->window.end - address)};
}

struct bytes text_bytes_before(struct text *text, u64 address, size_t size)
{
    for (; size; size--) {
        struct bytes bytes = text_bytes(text, address - size, size);
        if (bytes.size == size)
            return bytes;
    }
    return (struct bytes){};
}

bool text_decode(struct text *text, u64 address, struct instruction *instruction)
{
    return instruction_decode(text_bytes(text, address, INSTRUCTION_MAX), address, instruction);
}

u64 text_routine_end(struct text *text, struct span within)
{
    u64 at = within.start, furthest_target = at;
    struct instruction instruction;
    while (at < within.end && text_decode(text, at, &instruction)) {
        at += instruction.length;
        if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_CALL)
            continue;
        if (instruction.destination == DESTINATION_DIRECT && span_has(within, instruction.target))
            furthest_target = MAX(furthest_target, instruction.target);
        if (instruction.flow != FLOW_BRANCH && furthest_target < at)
            break;
    }
    return MIN(at, within.end);
}
