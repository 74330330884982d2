#pragma once

#include "object/go_table.h"
#include "unwind/runtime.h"

/* nullptr unless `runtime`, which may be nullptr, is Go's. */
const struct go_table *go_runtime_table(const struct runtime *runtime);
