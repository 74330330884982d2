#include "unwind/runtime.h"

struct runtime *runtime_new(const struct object *object, Elf *elf, const struct cfi *cfi)
{
    static const struct runtime_kind *const kinds[] = {&go_runtime, &ghc_runtime};
    struct runtime *runtime = nullptr;
    for (size_t i = 0; !runtime && i < G_N_ELEMENTS(kinds); i++)
        runtime = kinds[i]->open(object, elf, cfi);
    return runtime;
}

void runtime_free(struct runtime *runtime)
{
    runtime->kind->free(runtime);
}

bool runtime_find_fde(const struct runtime *runtime, const struct cfi *cfi, u64 address,
                      struct fde *fde)
{
    return cfi_find(cfi, address, fde) && !(runtime && runtime->kind->overrules(runtime, fde));
}
