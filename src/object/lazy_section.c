#include "object/lazy_section.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    BLOCK = 8192,
    WORTH_A_THREAD = 1 << 20,
    COMPRESSION_ZSTD = 2,
    /* The most that deflate can do, and far more than zstd does with real debug data. */
    RATIO_MAX = 1032,
};

constexpr u64 SIZE_MAX_4_GIB = 1ULL << 32;

/* Takes the header off a compressed section, in the standard form or in GNU's older one. */
static bool read_compression(struct lazy_section *lazy, bool is_standard)
{
    u8 header[sizeof(Elf64_Chdr)];
    size_t size = object_read_file(lazy->object, lazy->in_file.start, header, sizeof header);
    struct cursor cursor = cursor_over((struct bytes){header, MIN(size, lazy->size)});
    u64 packed_size = lazy->size;
    if (is_standard) {
        lazy->compression = (u32)cursor_u64(&cursor);
        lazy->size = cursor_u64(&cursor);
        cursor_u64(&cursor); /* the alignment */
    } else {
        cursor_u32(&cursor); /* "ZLIB" */
        lazy->compression = ELFCOMPRESS_ZLIB;
        lazy->size = GUINT64_FROM_BE(cursor_u64(&cursor));
    }
    lazy->in_file.start += cursor_offset(&cursor);
    return !cursor.broken && lazy->compression && lazy->size / RATIO_MAX <= packed_size;
}

void lazy_section_init(struct lazy_section *lazy, const struct object *object, Elf *elf,
                       const struct section *section)
{
    const GElf_Shdr *header = &section->header;
    u64 file_size = (u64)object_status(object)->st_size;
    *lazy = (struct lazy_section){
        header->sh_size, object, {header->sh_offset, header->sh_offset + header->sh_size}};
    bool is_standard = header->sh_flags & SHF_COMPRESSED;
    bool is_compressed = is_standard || g_str_has_prefix(section_name(elf, section), ".zdebug");
    if (header->sh_type == SHT_NOBITS || header->sh_offset > file_size ||
        header->sh_size > file_size - header->sh_offset ||
        (is_compressed && !read_compression(lazy, is_standard)) || lazy->size > SIZE_MAX_4_GIB)
        *lazy = (struct lazy_section){};
}

void lazy_section_clear(struct lazy_section *lazy)
{
    g_clear_pointer(&lazy->unpacker, g_thread_join);
    if (lazy->data)
        munmap(lazy->data, lazy->size);
    g_free(lazy->is_block_read);
    *lazy = (struct lazy_section){};
}

static u8 *reserve(u64 size, bool will_be_filled)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return nullptr;
    madvise(memory, size, will_be_filled ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memory;
}

static bool inflate_into(struct lazy_section *lazy, struct bytes packed)
{
    if (lazy->compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(lazy->data, lazy->size, packed.data, packed.size) == lazy->size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_done = inflater && lazy->compression == ELFCOMPRESS_ZLIB &&
                   libdeflate_zlib_decompress(inflater, packed.data, packed.size, lazy->data,
                                              lazy->size, nullptr) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_done;
}

static bool decompress(struct lazy_section *lazy)
{
    u64 size = lazy->in_file.end - lazy->in_file.start;
    u8 *packed = reserve(size, true);
    if (!packed)
        return false;
    bool is_done = object_read_file(lazy->object, lazy->in_file.start, packed, size) == size &&
                   inflate_into(lazy, (struct bytes){packed, size});
    munmap(packed, size);
    return is_done;
}

/* Returns the section if that worked. */
static void *unpack(void *context)
{
    struct lazy_section *lazy = context;
    lazy->data = reserve(lazy->size, lazy->compression);
    return lazy->data && (!lazy->compression || decompress(lazy)) ? lazy : nullptr;
}

void lazy_section_prefetch(struct lazy_section *lazy)
{
    if (lazy->compression && lazy->size >= WORTH_A_THREAD && !lazy->unpacker && !lazy->data)
        lazy->unpacker = g_thread_new("wick-unpack", unpack, lazy);
}

static bool read_blocks(struct lazy_section *lazy, u64 first, u64 end)
{
    while (first < end && lazy->is_block_read[first])
        first++;
    for (u64 last = first; first < end; first = ++last) {
        while (last < end && !lazy->is_block_read[last])
            last++;
        u64 start = first * BLOCK, size = MIN(last * BLOCK, lazy->size) - start;
        if (size && object_read_file(lazy->object, lazy->in_file.start + start, lazy->data + start,
                                     size) != size)
            return false;
        memset(lazy->is_block_read + first, true, last - first);
    }
    return true;
}

static bool make_present(struct lazy_section *lazy, u64 offset, u64 size)
{
    if (lazy->unpacker || !lazy->data) {
        if (!(lazy->unpacker ? g_thread_join(g_steal_pointer(&lazy->unpacker)) : unpack(lazy))) {
            lazy_section_clear(lazy);
            return false;
        }
        lazy->is_block_read = lazy->compression ? nullptr : g_malloc0(lazy->size / BLOCK + 1);
    }
    return lazy->compression ||
           read_blocks(lazy, offset / BLOCK, (offset + size + BLOCK - 1) / BLOCK);
}

struct cursor lazy_section_read(struct lazy_section *lazy, u64 offset, u64 size)
{
    if (offset >= lazy->size)
        return (struct cursor){.broken = true};
    size = MIN(size, lazy->size - offset);
    if (!make_present(lazy, offset, size))
        return (struct cursor){.broken = true};
    return (struct cursor){lazy->data, lazy->data + offset, lazy->data + offset + size, false};
}

const char *lazy_section_string(struct lazy_section *lazy, u64 offset)
{
    enum {
        LONGEST = 1 << 20
    };
    for (u64 size = BLOCK - offset % BLOCK; size <= LONGEST; size = 2 * size + BLOCK) {
        struct cursor cursor = lazy_section_read(lazy, offset, size);
        const char *text = cursor_string(&cursor);
        if (!cursor.broken)
            return text;
    }
    return nullptr;
}
