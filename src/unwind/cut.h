/* Why a stack does not reach its root. */
#pragma once

enum cut {
    CUT_NONE,
    CUT_NO_INFO,
    CUT_BAD_INFO,
    CUT_DEPTH,
    CUT_KERNEL_DEPTH,
    CUT_STACK_MISSING,
    CUT_REGISTER_LOST,
    CUT_UNKNOWN_MAPPING,
    CUT_UNREADABLE_FILE,
    CUT_FRAME_POINTER,
    CUT_BUFFER_FULL,
    CUT_32_BIT,
    CUT_OVER_64_KB,
    CUT_NOT_SEEN,
    CUT_NOT_ALLOWED,
    CUT_OTHER_STACK,
    CUT_UNKNOWN_RUNTIME,
    CUT_NOT_RECORDED,
    CUT_COUNT,
};

/* The REASON in `[truncated: REASON]`. */
const char *cut_reason(enum cut cut);

/* What a user can do about the cut with this reason, or nullptr. */
const char *cut_remedy(const char *reason);
