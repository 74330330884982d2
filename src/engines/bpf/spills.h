/* Puts spills together again from their records, which interleave with those of other CPUs. */
#pragma once

#include "engines/bpf/records.h"
#include "pipeline/pipeline.h"

struct spill {
    struct snapshot snapshot;
    struct rule_state last;
    bool is_ring_full;
};

struct spills *spills_new(u32 cpu_count);
DECLARE_DESTRUCTOR(spills)

void spills_add_page(struct spills *spills, const struct page_record *record);
void spills_add_registers(struct spills *spills, const struct registers_record *record);

/* The sample's spill, or nullptr. It is valid until that CPU's next record. */
const struct spill *spills_find(struct spills *spills, const struct record_header *header);

/* For a spill that no walk in the kernel came before. */
const struct walk *spill_unwind(const struct spill *spill, struct pipeline *pipeline,
                                const struct process *process);
