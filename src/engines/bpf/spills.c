#include "engines/bpf/spills.h"

struct assembly {
    u64 time; /* of the sample that the rest belongs to */
    bool has_registers;
    struct spill spill;
    GByteArray *bytes;
    GArray *pieces;
};

struct spills {
    u32 cpu_count;
    struct assembly cpus[];
};

struct spills *spills_new(u32 cpu_count)
{
    struct spills *spills = g_malloc0(sizeof *spills + cpu_count * sizeof(struct assembly));
    spills->cpu_count = cpu_count;
    for (u32 cpu = 0; cpu < cpu_count; cpu++) {
        spills->cpus[cpu].bytes = g_byte_array_new();
        spills->cpus[cpu].pieces = g_array_new(false, false, sizeof(struct stack_piece));
    }
    return spills;
}

void spills_free(struct spills *spills)
{
    for (u32 cpu = 0; cpu < spills->cpu_count; cpu++) {
        g_byte_array_unref(spills->cpus[cpu].bytes);
        g_array_unref(spills->cpus[cpu].pieces);
    }
    g_free(spills);
}

static struct assembly *assembly_for(struct spills *spills, const struct record_header *header)
{
    struct assembly *assembly = &spills->cpus[header->cpu];
    if (assembly->time != header->time) {
        assembly->time = header->time;
        assembly->has_registers = false;
        assembly->bytes->len = assembly->pieces->len = 0;
    }
    return assembly;
}

void spills_add_page(struct spills *spills, const struct page_record *record)
{
    struct assembly *assembly = assembly_for(spills, &record->header);
    GArray *pieces = assembly->pieces;
    struct stack_piece *last =
        pieces->len ? &g_array_index(pieces, struct stack_piece, pieces->len - 1) : nullptr;
    if (last && last->address + last->bytes.size == record->address) {
        last->bytes.size += STACK_PAGE;
    } else {
        struct stack_piece piece = {record->address, {nullptr, STACK_PAGE}};
        g_array_append_val(pieces, piece);
    }
    g_byte_array_append(assembly->bytes, record->bytes, STACK_PAGE);
}

void spills_add_registers(struct spills *spills, const struct registers_record *record)
{
    struct assembly *assembly = assembly_for(spills, &record->header);
    struct stack_piece *pieces = (struct stack_piece *)assembly->pieces->data;
    /* The bytes have stopped moving. */
    const u8 *data = assembly->bytes->data;
    for (guint i = 0; i < assembly->pieces->len; data += pieces[i++].bytes.size)
        pieces[i].bytes.data = data;

    assembly->has_registers = true;
    assembly->spill = (struct spill){
        {.registers.known = REGS_ALL,
         .stack = {pieces, assembly->pieces->len},
         .first_sp = record->first_sp,
         .thread_pointer = record->thread_pointer},
        record->last,
        record->is_ring_full,
    };
    memcpy(assembly->spill.snapshot.registers.value, record->values, sizeof record->values);
}

const struct spill *spills_find(struct spills *spills, const struct record_header *header)
{
    struct assembly *assembly = assembly_for(spills, header);
    return assembly->has_registers ? &assembly->spill : nullptr;
}

const struct walk *spill_unwind(const struct spill *spill, struct pipeline *pipeline,
                                const struct process *process)
{
    return pipeline_unwind(
        pipeline, process,
        &(struct raw_stack){.cut = spill->is_ring_full ? CUT_BUFFER_FULL : CUT_NONE,
                            .snapshot = &spill->snapshot});
}
