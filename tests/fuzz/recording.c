/* The content of a chunk, which its checksum would otherwise keep from the reader. */
#include "profile/recording.h"

#include <zstd.h>

#include "fuzz.h"
#include "pipeline/late_names.h"
#include "profile/recording_format.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    g_autofree char *packed = g_malloc(ZSTD_compressBound(size));
    u32 packed_size = (u32)ZSTD_compress(packed, ZSTD_compressBound(size), data, size, -5);
    g_autoptr(GString) file = g_string_new(RECORDING_MAGIC);
    g_string_append_len(file, (const char *)&(u32){RECORDING_VERSION}, sizeof(u32));
    g_string_append(file, CHUNK_MARK);
    g_string_append_len(file, (const char *)&packed_size, sizeof packed_size);
    g_string_append_len(file, packed, packed_size);

    struct budget budget = budget_begin();
    owned(profile) profile =
        recording_read((struct bytes){(const u8 *)file->str, file->len}, &budget, nullptr);
    if (!profile)
        return 0;
    owned(late_names) names = late_names_new(nullptr);
    late_names_apply(names, profile);
    write_every_way(profile);
    return 0;
}
