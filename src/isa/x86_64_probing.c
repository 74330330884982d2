/* The facts here are those of arch/x86/kernel/uprobes.c in Linux 6.1. Later ones emulate more. */
#include <Zydis/Zydis.h>

#include "isa/probing.h"
#include "isa/zydis.h"

static u8 base_of(const ZydisDecodedOperand *operand)
{
    return operand->mem.base == ZYDIS_REGISTER_RIP ? REG_PC : register_of(operand->mem.base);
}

/* The kernel takes the byte after a vector prefix for the opcode of an ordinary instruction. */
static bool looks_like_branch(const ZydisDecodedInstruction *decoded)
{
    static const u8 opcodes[] = {0x0f, 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
                                 0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff};
    return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           (decoded->opcode >> 4 == 7 || memchr(opcodes, decoded->opcode, sizeof opcodes));
}

static const char *hazard_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return "a system call cannot be single-stepped safely";
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_POPFQ:
        return "single-stepping would show in the flags";
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
        return "a probe would abort the transaction";
    default:
        break;
    }
    if (decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
        decoded->mnemonic == ZYDIS_MNEMONIC_HLT)
        return "the kernel takes no probe on a trap";
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return "the kernel takes no probe on a locked instruction";
    if (decoded->attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        return "a probe would fire for each repetition";
    return looks_like_branch(decoded) ? "the kernel would take this vector instruction for a branch"
                                      : nullptr;
}

static bool is_conditional(const ZydisDecodedInstruction *decoded)
{
    return decoded->meta.category == ZYDIS_CATEGORY_COND_BR &&
           decoded->opcode >> 4 == (decoded->opcode_map ? 8 : 7);
}

static bool is_emulated(const ZydisDecodedInstruction *decoded)
{
    bool is_plain = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && !decoded->opcode_map;
    u8 opcode = decoded->opcode;
    return is_conditional(decoded) ||
           (is_plain && (opcode >> 3 == 0x50 >> 3 || opcode == 0xe8 || opcode == 0xe9 ||
                         opcode == 0xeb || (opcode == 0x90 && decoded->length == 1)));
}

static void note_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                        u64 next, struct probe_traits *traits)
{
    u8 base = base_of(operand);
    if (base == REG_PC || (base == REG_NONE && operand->mem.segment != ZYDIS_REGISTER_FS))
        traits->reference = (base == REG_PC ? next : 0) + (u64)operand->mem.disp.value;
    traits->may_fault |= operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && base != REG_SP &&
                         (base != REG_PC || operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
                         decoded->mnemonic != ZYDIS_MNEMONIC_NOP;
}

struct probe_traits instruction_traits(struct bytes code, u64 address)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands);

    struct probe_traits traits = {hazard_of(&decoded),
                                  is_emulated(&decoded),
                                  decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
                                  .may_fault = decoded.mnemonic == ZYDIS_MNEMONIC_DIV ||
                                               decoded.mnemonic == ZYDIS_MNEMONIC_IDIV,
                                  .is_trap = decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
                                  .takes_into = REG_NONE,
                                  .copies_from = REG_NONE,
                                  .copies_to = REG_NONE,
                                  .jump = {decoded.meta.category == ZYDIS_CATEGORY_COND_BR
                                               ? CONDITION_UNKNOWN
                                               : CONDITION_ALWAYS,
                                           REG_NONE, REG_NONE}};
    if (is_conditional(&decoded))
        traits.jump.condition = decoded.opcode & 15;
    for (u8 i = 0; i < decoded.operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(&decoded, &operands[i], address + decoded.length, &traits);

    const ZydisDecodedOperand *target = operands;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA && traits.reference)
        traits.takes_into = register_of(target->reg.value);
    if ((decoded.mnemonic == ZYDIS_MNEMONIC_MOV || decoded.meta.category == ZYDIS_CATEGORY_CMOV) &&
        target->type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        traits.copies_from = register_of(operands[1].reg.value);
        traits.copies_to = register_of(target->reg.value);
        traits.is_copy_conditional = decoded.mnemonic != ZYDIS_MNEMONIC_MOV;
    }
    if (decoded.operand_count && target->type == ZYDIS_OPERAND_TYPE_REGISTER)
        traits.jump.base = register_of(target->reg.value);
    else if (decoded.operand_count && target->type == ZYDIS_OPERAND_TYPE_MEMORY)
        traits.jump = (struct jump){traits.jump.condition,
                                    base_of(target),
                                    register_of(target->mem.index),
                                    target->mem.scale,
                                    true,
                                    (s32)target->mem.disp.value};
    return traits;
}

void long_jumps_guess(struct bytes code, u64 address, void (*take)(void *context, u64 target),
                      void *context)
{
    static const u8 first_bytes[] = {0xe8, 0xe9, 0x0f}; /* of call, jmp, and the conditional ones */
    const u8 *end = code.data + code.size;
    for (size_t i = 0; i < sizeof first_bytes; i++) {
        ptrdiff_t length = first_bytes[i] == 0x0f ? 6 : 5;
        for (const u8 *at = code.data;
             (at = memchr(at, first_bytes[i], (size_t)(end - at))) && end - at >= length; at++) {
            s32 distance;
            memcpy(&distance, at + length - sizeof distance, sizeof distance);
            if (length == 5 || at[1] >> 4 == 8)
                take(context, address + (u64)(at - code.data + length + distance));
        }
    }
}

bool short_jump_may_lead_to(struct bytes code, u64 address, u64 target)
{
    for (size_t i = 0; i + 1 < code.size; i++)
        if ((code.data[i] >> 4 == 7 || code.data[i] == 0xeb || code.data[i] >> 2 == 0xe0 >> 2) &&
            address + i + 2 + (u64)(int8_t)code.data[i + 1] == target)
            return true;
    return false;
}
