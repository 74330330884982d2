#include "views/kinds.h"

const struct kind_style kind_styles[NODE_KINDS] = {
    [NODE_THREAD] = {"thread", 220, 8},   [NODE_PROGRAM] = {"program", 19, 92},
    [NODE_LIBRARY] = {"library", 46, 92}, [NODE_INLINED] = {"inlined", 28, 48},
    [NODE_KERNEL] = {"kernel", 212, 85},  [NODE_GENERATED] = {"JIT", 160, 58},
    [NODE_WAIT] = {"waiting", 262, 45},   [NODE_CUT] = {"truncated", 305, 55},
};
