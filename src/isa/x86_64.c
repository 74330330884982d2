#include <Zydis/Zydis.h>
#include <stdio.h>

#include "isa/instruction.h"
#include "isa/zydis.h"

static u8 whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(operand->reg.value)
                                                        : REG_NONE;
}

static bool is_plain_memory(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           operand->mem.index == ZYDIS_REGISTER_NONE && operand->mem.segment != ZYDIS_REGISTER_FS &&
           operand->mem.segment != ZYDIS_REGISTER_GS;
}

static u8 base_register(const ZydisDecodedOperand *operand)
{
    return is_plain_memory(operand) ? register_of(operand->mem.base) : REG_NONE;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_STOP;
    case ZYDIS_MNEMONIC_XABORT: /* Zydis files these under branches, but they have no target */
    case ZYDIS_MNEMONIC_XEND:
        return FLOW_NEXT;
    default:
        break;
    }
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return FLOW_STOP;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_RET:
        return decoded->mnemonic == ZYDIS_MNEMONIC_RET ? FLOW_RETURN : FLOW_STOP;
    default:
        return FLOW_NEXT;
    }
}

static void find_destination(const ZydisDecodedOperand *operand, u64 next, struct instruction *out)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        out->destination = DESTINATION_DIRECT;
        out->target = next + (u64)operand->imm.value.s;
    } else if (is_plain_memory(operand) && operand->mem.base == ZYDIS_REGISTER_RIP) {
        out->destination = DESTINATION_SLOT;
        out->target = next + (u64)operand->mem.disp.value;
    }
}

static bool set_effect(struct instruction *out, enum effect effect, u8 to, u8 from, s64 offset)
{
    out->effect = effect;
    out->to = to;
    out->from = from;
    out->offset = (s32)offset;
    return true;
}

static bool find_effect(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                        struct instruction *out)
{
    if (decoded->operand_width != 64 || !decoded->operand_count)
        return false;
    const ZydisDecodedOperand *first = &operands[0], *second = &operands[1];
    u8 reg = whole_register(first);

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        out->has_constant = first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        return set_effect(out, EFFECT_PUSH, REG_NONE, reg,
                          out->has_constant ? first->imm.value.s : 0);
    case ZYDIS_MNEMONIC_PUSHFQ:
        return set_effect(out, EFFECT_PUSH, REG_NONE, REG_NONE, 0);
    case ZYDIS_MNEMONIC_POP:
        return set_effect(out, EFFECT_POP, reg, REG_NONE, 0);
    case ZYDIS_MNEMONIC_POPFQ:
        return set_effect(out, EFFECT_POP, REG_NONE, REG_NONE, 0);
    case ZYDIS_MNEMONIC_LEAVE:
        return set_effect(out, EFFECT_LEAVE, REG_NONE, REG_NONE, 0);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: {
        if (reg == REG_NONE || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        s64 amount = second->imm.value.s;
        return set_effect(out, EFFECT_MOVE, reg, reg,
                          decoded->mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
    }
    case ZYDIS_MNEMONIC_LEA:
        return reg != REG_NONE && base_register(second) != REG_NONE &&
               set_effect(out, EFFECT_MOVE, reg, base_register(second), second->mem.disp.value);
    case ZYDIS_MNEMONIC_MOV:
        if (reg == REG_NONE)
            return base_register(first) != REG_NONE &&
                   set_effect(out, EFFECT_STORE, base_register(first), whole_register(second),
                              first->mem.disp.value);
        if (whole_register(second) != REG_NONE)
            return set_effect(out, EFFECT_MOVE, reg, whole_register(second), 0);
        return base_register(second) != REG_NONE &&
               set_effect(out, EFFECT_LOAD, reg, base_register(second), second->mem.disp.value);
    default:
        return false;
    }
}

static u32 written_registers(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands)
{
    u32 written = decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL ? REG_BIT(REG_AX) : 0;
    for (u8 i = 0; i < decoded->operand_count; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        u8 reg = register_of(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value));
        if (reg != REG_NONE)
            written |= REG_BIT(reg);
    }
    return written;
}

static u64 find_constant(const ZydisDecodedInstruction *decoded,
                         const ZydisDecodedOperand *operands, u64 next)
{
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.base == ZYDIS_REGISTER_RIP)
        return next + (u64)operands[1].mem.disp.value;
    bool stores =
        decoded->mnemonic == ZYDIS_MNEMONIC_MOV && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    return stores && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operands[1].imm.value.u : 0;
}

bool instruction_may_take_address(struct bytes code)
{
    return code.size > 2 && (code.data[0] & 0xf8) == 0x48 &&
           (code.data[1] == 0xc7 || code.data[1] == 0x8d);
}

bool instruction_decode(struct bytes code, u64 address, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, &context, code.data, code.size, &decoded)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
                                                 decoded.operand_count)))
        return false;

    *instruction = (struct instruction){
        .length = decoded.length,
        .is_padding =
            decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
        .flow = flow_of(&decoded),
    };
    switch (instruction->flow) {
    case FLOW_NEXT:
        instruction->constant = decoded.operand_width == 64
                                    ? find_constant(&decoded, operands, address + decoded.length)
                                    : 0;
        if (!find_effect(&decoded, operands, instruction))
            instruction->clobbers = written_registers(&decoded, operands);
        break;
    case FLOW_CALL:
    case FLOW_JUMP:
    case FLOW_BRANCH:
        find_destination(&operands[0], address + decoded.length, instruction);
        break;
    case FLOW_RETURN:
    case FLOW_STOP:
        break;
    }
    return true;
}

void instruction_spell(struct bytes code, u64 address, char *text, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    static const ZydisFormatterProperty unwanted[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < sizeof unwanted / sizeof *unwanted; i++)
        ZydisFormatterSetProperty(&formatter, unwanted[i], 0);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands)) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                    decoded.operand_count_visible, text, size,
                                                    address, nullptr)))
        snprintf(text, size, "(bad)");
}
