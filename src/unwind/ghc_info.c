#include "unwind/ghc_info.h"

enum {
    SIZE_BITS = 6, /* of a small frame's layout. Above them is a bit for each of its words */
    WORDS_MAX = 1 << 16,
};

struct info {
    u64 layout;
    u32 type;
};

static struct info info_before(struct text *text, u64 address)
{
    struct cursor cursor = cursor_over(text_bytes_before(text, address, 2UL * WORD));
    struct info info = {cursor_u64(&cursor)};
    info.type = cursor_u32(&cursor);
    cursor_u32(&cursor);
    return cursor.broken || address % WORD ? (struct info){} : info;
}

struct ghc_frame ghc_frame_at(struct text *text, u64 address)
{
    struct info info = info_before(text, address);
    u64 words = info.layout % (1 << SIZE_BITS);
    bool is_small = info.type == GHC_SMALL_FRAME ||
                    (info.type >= GHC_UPDATE_FRAME && info.type <= GHC_STOP_FRAME) ||
                    (info.type >= GHC_FIRST_STM_FRAME && info.type <= GHC_LAST_STM_FRAME);
    if (info.type == GHC_FUNCTION_FRAME)
        words = 2;
    else if (info.type == GHC_BIG_FRAME)
        words = text->source.read(text->source.context, address + (u64)(s64)(s32)info.layout,
                                  &words, WORD)
                    ? words
                    : WORDS_MAX;
    else if (!is_small || info.layout >> SIZE_BITS >> words)
        words = WORDS_MAX;
    return words < WORDS_MAX ? (struct ghc_frame){info.type, (s32)(1 + words) * WORD}
                             : (struct ghc_frame){};
}

/* Its layout is two counts of words, or the index of the field that it selects. */
bool ghc_starts_procedure(struct text *text, u64 address)
{
    struct info info = info_before(text, address);
    return info.type && info.type <= GHC_LAST_CLOSURE_WITH_CODE && (u32)info.layout < WORDS_MAX &&
           info.layout >> 32 < WORDS_MAX;
}
