/* The input is each section of call frame information, an expression, and the stack they read. */
#include "unwind/cfi.h"

#include "fuzz.h"
#include "unwind/compact.h"
#include "unwind/expression.h"
#include "unwind/rows.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct bytes bytes = {data, size};
    struct stack_copy stack = {&(struct stack_piece){0x1000, bytes}, 1};
    struct frame_state frame = {.registers.known = REGS_ALL, .stack = &stack};
    for (size_t reg = 0; reg < REG_COUNT; reg++)
        frame.registers.value[reg] = 0x1000 + 8 * reg;
    expression_evaluate(bytes, &frame, size & 1 ? &frame.bias : nullptr, &(u64){});

    struct bytes tail = {data + size * 3 / 4, size - size * 3 / 4};
    owned(cfi) cfi = cfi_new(&(struct cfi_sections){
        {bytes, 0x2000}, {size & 1 ? tail : (struct bytes){}, 0x1800}, {bytes, 0, true}});
    struct cfi_range range = cfi_range_begin(cfi, (struct span){0, G_MAXUINT64});
    for (struct fde fde; cfi_range_next(&range, &fde);) {
        cfi_gap(cfi, fde.span.end);
        struct rows rows;
        for (rows_begin(&rows, &fde); rows_next(&rows);) {
            rule_from_row(&rows.row);
            row_apply(&rows.row, &frame, &(struct registers){});
        }
    }
    return 0;
}
