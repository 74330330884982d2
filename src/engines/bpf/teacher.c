#include "engines/bpf/teacher.h"

#include "process/trampolines.h"

static bool teach_rules(struct pager *pager, const struct walk *walk)
{
    bool has_learnt = false;
    for (u32 i = 0; i < walk->count; i++) {
        const struct site *site = walk->frames[i].site;
        bool is_root = i + 1 == walk->count && walk->cut == CUT_NONE;
        if (i && site == walk->frames[i - 1].site)
            continue;
        if (is_root && site->is_entry_code)
            has_learnt |= pager_teach_root(pager, site);
        /* The kernel cannot check a frame's size, so it gets such a rule only once it has held. */
        else if (!site->derived->frame_size || walk->cut == CUT_NONE)
            has_learnt |= pager_teach(pager, site);
    }
    return has_learnt;
}

static bool teach_mappings(struct pager *pager, struct binaries *binaries,
                           const struct process *process, u32 generation)
{
    g_autofree struct mapped_code *codes = g_new(struct mapped_code, process->mappings->len);
    size_t count = 0;
    for (guint i = 0; i < process->mappings->len; i++) {
        struct mapping *mapping = &g_array_index(process->mappings, struct mapping, i);
        if (mapping->state == MAPPING_UNOPENED)
            binaries_open_if_known(binaries, mapping);
        if (mapping->state == MAPPING_OPEN)
            codes[count++] =
                (struct mapped_code){mapping->span, mapping->bias, mapping->binary->code};
        else if (mapping->state == MAPPING_GENERATED)
            codes[count++] = (struct mapped_code){
                mapping->span, 0,
                mapping->trampolines ? trampolines_code(mapping->trampolines, process->pid)
                                     : nullptr};
    }
    return pager_publish(pager, generation, codes, count);
}

bool teach_kernel(struct pager *pager, struct binaries *binaries, const struct process *process,
                  u32 generation, const struct walk *walk)
{
    bool has_learnt_rules = teach_rules(pager, walk);
    return teach_mappings(pager, binaries, process, generation) || has_learnt_rules;
}
