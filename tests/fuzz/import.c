/* A file of any format. Its seeds decide which reader it reaches. */
#include "formats/import.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    auto_close int fd = memfd_create("input", 0);
    if (pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    owned(profile) profile = import_any(fd, &(struct debug_options){}, nullptr);
    if (profile)
        write_every_way(profile);
    return 0;
}
