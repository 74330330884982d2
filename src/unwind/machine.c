#include "unwind/machine.h"

struct value value_add(struct value value, s32 amount)
{
    value.offset[value.loads] = (s32)((u32)value_addend(value) + (u32)amount);
    return value;
}

bool value_equal(struct value left, struct value right)
{
    return memcmp(&left, &right, sizeof left) == 0;
}

bool value_same_base(struct value left, struct value right)
{
    left.offset[left.loads] = right.offset[right.loads] = 0;
    return value_equal(left, right);
}

void machine_init(struct machine *machine, u64 pc)
{
    machine->pc = pc;
    machine->next_root = REG_COUNT;
    machine->slot_count = 0;
    for (u8 reg = 0; reg < (u8)REG_PC; reg++)
        machine->registers[reg] = value_of_register(reg);
}

static struct value unknown(struct machine *machine)
{
    return (struct value){.root = machine->next_root++};
}

void machine_forget(struct machine *machine, u32 registers)
{
    for (registers &= ~REG_BIT(REG_PC); registers; registers &= registers - 1)
        machine->registers[__builtin_ctz(registers)] = unknown(machine);
}

static u32 find_slot(const struct machine *machine, struct value address)
{
    u32 i = 0;
    while (i < machine->slot_count && !value_equal(machine->slots[i].address, address))
        i++;
    return i;
}

const struct value *machine_written(const struct machine *machine, struct value address)
{
    u32 i = find_slot(machine, address);
    return i < machine->slot_count ? &machine->slots[i].content : nullptr;
}

static struct value load(struct machine *machine, struct value address)
{
    const struct value *written = machine_written(machine, address);
    if (written)
        return *written;
    if (address.loads == VALUE_LOADS_MAX)
        return unknown(machine);
    address.loads++;
    return address;
}

static void store(struct machine *machine, struct value address, struct value content, u32 room)
{
    u32 i = find_slot(machine, address);
    if (i == machine->slot_count && i >= room)
        return;
    machine->slots[i] = (struct machine_slot){address, content};
    machine->slot_count += i == machine->slot_count;
}

static struct value source(struct machine *machine, u8 reg)
{
    return reg == REG_NONE ? unknown(machine) : machine->registers[reg];
}

static void pop(struct machine *machine, u8 reg)
{
    struct value *sp = &machine->registers[REG_SP];
    struct value content = load(machine, *sp);
    u32 i = find_slot(machine, *sp);
    if (i < machine->slot_count)
        machine->slots[i] = machine->slots[--machine->slot_count];
    *sp = value_add(*sp, WORD);
    if (reg != REG_NONE)
        machine->registers[reg] = content;
}

void machine_execute(struct machine *machine, const struct instruction *instruction)
{
    struct value *registers = machine->registers;
    u8 to = instruction->to, from = instruction->from;
    switch (instruction->effect) {
    case EFFECT_NONE:
        machine_forget(machine, instruction->clobbers);
        break;
    case EFFECT_MOVE:
        registers[to] = value_add(registers[from], instruction->offset);
        break;
    case EFFECT_LOAD:
        registers[to] = load(machine, value_add(registers[from], instruction->offset));
        break;
    case EFFECT_STORE:
        /* Registers are saved first, so it is local variables that find no room. */
        store(machine, value_add(registers[to], instruction->offset), source(machine, from),
              MACHINE_SLOTS_MAX / 2);
        break;
    case EFFECT_PUSH: {
        struct value content = source(machine, from);
        registers[REG_SP] = value_add(registers[REG_SP], -WORD);
        store(machine, registers[REG_SP], content, MACHINE_SLOTS_MAX);
        break;
    }
    case EFFECT_LEAVE:
        registers[REG_SP] = registers[REG_BP];
        pop(machine, REG_BP);
        break;
    case EFFECT_POP:
        pop(machine, to);
        break;
    }
}
