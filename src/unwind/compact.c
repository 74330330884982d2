#include "unwind/compact.h"

#include <dwarf.h>

static u8 base_of(u8 reg)
{
    switch (reg) {
    case BASE_CFA:
        return RULE_AT_CFA;
    case REG_SP:
        return RULE_AT_SP;
    case REG_BP:
        return RULE_AT_BP;
    case REG_BX:
        return RULE_AT_BX;
    default:
        return RULE_LOST;
    }
}

static u8 compact_register(const struct register_rule *rule, s16 *offset)
{
    if (rule->kind == REGISTER_SAME)
        return RULE_KEPT;
    if (rule->kind != REGISTER_SAVED || rule->offset != (s16)rule->offset)
        return RULE_LOST;
    *offset = (s16)rule->offset;
    return base_of(rule->base);
}

/* Linkers describe a whole PLT by: rsp + 8 + ((rip & 15) >= THRESHOLD) << 3. */
static bool compact_plt(struct bytes expression, struct rule *rule)
{
    static const u8 head[] = {DW_OP_breg7, WORD, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const u8 tail[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    if (expression.size != sizeof head + 1 + sizeof tail ||
        memcmp(expression.data, head, sizeof head) != 0 ||
        memcmp(expression.data + sizeof head + 1, tail, sizeof tail) != 0)
        return false;
    u8 threshold = expression.data[sizeof head];
    *rule = (struct rule){.kind = RULE_PLT,
                          .cfa_base = RULE_AT_SP,
                          .cfa_offset = WORD,
                          .cfa_addend = (s16)(threshold - DW_OP_lit0)};
    return threshold >= DW_OP_lit0 && threshold <= DW_OP_lit15;
}

static bool compact_cfa(const struct row *row, struct rule *rule)
{
    const struct cfa_rule *cfa = &row->cfa;
    rule->cfa_base = base_of(cfa->reg);
    switch (cfa->kind) {
    case CFA_REGISTER:
        rule->kind = RULE_PLAIN;
        rule->cfa_offset = cfa->offset;
        return rule->cfa_base != RULE_LOST;
    case CFA_INDIRECT:
        rule->kind = RULE_INDIRECT;
        rule->cfa_offset = cfa->slot;
        rule->cfa_addend = (s16)cfa->addend;
        return rule->cfa_base != RULE_LOST && rule->cfa_addend == cfa->addend;
    case CFA_EXPRESSION:
        return compact_plt(row_expression(row, cfa->slot), rule);
    default:
        return false;
    }
}

static bool caller_sp_is_cfa(const struct row *row)
{
    const struct register_rule *sp = &row->registers[REG_SP];
    const struct cfa_rule *cfa = &row->cfa;
    return sp->kind == REGISTER_SAME ||
           (sp->kind == REGISTER_VALUE && sp->base == BASE_CFA && !sp->offset) ||
           (sp->kind == REGISTER_SAVED && cfa->kind == CFA_INDIRECT && sp->base == cfa->reg &&
            sp->offset == cfa->slot && !cfa->addend);
}

struct rule rule_from_row(const struct row *row)
{
    if (row_is_root(row))
        return (struct rule){.kind = RULE_ROOT};

    struct rule rule = {};
    if (!compact_cfa(row, &rule) || !caller_sp_is_cfa(row))
        return (struct rule){};
    u8 pc_base = compact_register(&row->registers[REG_PC], &rule.pc_offset);
    if (row->is_signal_frame && rule.kind == RULE_INDIRECT && pc_base == RULE_AT_SP)
        rule.kind = RULE_SIGNAL;
    else if (row->is_signal_frame || pc_base != RULE_AT_CFA)
        return (struct rule){};
    rule.bp_base = compact_register(&row->registers[REG_BP], &rule.bp_offset);
    rule.bx_base = compact_register(&row->registers[REG_BX], &rule.bx_offset);
    return rule;
}
