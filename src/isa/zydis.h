#pragma once

#include <Zydis/Zydis.h>

#include "isa/registers.h"

/* REG_NONE unless it is a whole general register. */
static inline u8 register_of(ZydisRegister reg)
{
    static const u8 by_encoding[] = {REG_AX, REG_CX, REG_DX, REG_BX, REG_SP, REG_BP,
                                     REG_SI, REG_DI, REG_8,  REG_9,  REG_10, REG_11,
                                     REG_12, REG_13, REG_14, REG_15};
    if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
        return REG_NONE;
    return by_encoding[reg - ZYDIS_REGISTER_RAX];
}
