#include "object/object.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "object/notes.h"
#include "object/paths.h"
#include "object/sections.h"

struct object {
    int fd;
    int original_fd; /* the same, unless `fd` is a copy */
    struct stat status;
    GElf_Ehdr header;
    GElf_Phdr *segments;
    size_t segment_count;
    char *build_id;
};

enum {
    NOTES_MAX = 1 << 16
};

static char *read_notes(const struct object *object, u64 offset, u64 size)
{
    g_autofree u8 *notes = size <= NOTES_MAX ? g_malloc(size) : nullptr;
    ssize_t got = notes ? pread(object->original_fd, notes, size, (off_t)offset) : 0;
    return notes_find_build_id((struct bytes){notes, (size_t)MAX(got, 0)});
}

static char *read_build_id(const struct object *object)
{
    char *id = nullptr;
    for (size_t i = 0; !id && i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_NOTE)
            id = read_notes(object, object->segments[i].p_offset, object->segments[i].p_filesz);
    /* A file that dwz made has no segments, and those of a debug file may point at nothing. */
    g_autoptr(Elf) elf = id ? nullptr : elf_begin(object->original_fd, ELF_C_READ, nullptr);
    for (struct section section = {}; !id && section_next(elf, &section);)
        if (section.header.sh_type == SHT_NOTE)
            id = read_notes(object, section.header.sh_offset, section.header.sh_size);
    return id ? id : g_strdup("");
}

static bool read_headers(struct object *object)
{
    g_autoptr(Elf) elf = object_begin_elf(object);
    if (!gelf_getehdr(elf, &object->header) || elf_getphdrnum(elf, &object->segment_count) != 0 ||
        object->segment_count > PN_XNUM)
        return false;
    object->segments = g_new(GElf_Phdr, object->segment_count);
    for (size_t i = 0; i < object->segment_count; i++)
        if (!gelf_getphdr(elf, (int)i, &object->segments[i]))
            return false;
    object->build_id = read_build_id(object);
    return true;
}

struct object *object_open(int fd)
{
    if (fd < 0)
        return nullptr;
    owned(object) object = g_new0(struct object, 1);
    object->fd = object->original_fd = fd;
    if (fstat(fd, &object->status) != 0 || !read_headers(object))
        return nullptr;
    return g_steal_pointer(&object);
}

struct object *object_open_path(const char *path)
{
    return object_open(path_open_regular(AT_FDCWD, path));
}

struct object *object_open_image(struct bytes image)
{
    auto_close int fd = memfd_create("wick-object", MFD_CLOEXEC);
    return write(fd, image.data, image.size) == (ssize_t)image.size ? object_open(fd_steal(&fd))
                                                                    : nullptr;
}

struct object *object_open_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return nullptr;
    /* The section headers come last. */
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return object_open_image((struct bytes){(const u8 *)image, size});
}

void object_free(struct object *object)
{
    if (object->fd != object->original_fd)
        close(object->fd);
    close(object->original_fd);
    g_free(object->segments);
    g_free(object->build_id);
    g_free(object);
}

const char *object_build_id(const struct object *object)
{
    return object->build_id;
}

const struct stat *object_status(const struct object *object)
{
    return &object->status;
}

u32 object_generation(const struct object *object)
{
    long generation = 0;
    return ioctl(object->fd, FS_IOC_GETVERSION, &generation) == 0 ? (u32)generation : 0;
}

bool object_is_intact(const struct object *object)
{
    return object->fd != object->original_fd || object_is_current(object);
}

void object_copy(struct object *object)
{
    auto_close int copy = memfd_create("wick-object", MFD_CLOEXEC);
    off_t size = object->status.st_size;
    if (sendfile(copy, object->original_fd, &(off_t){}, (size_t)size) == size &&
        object_is_current(object))
        object->fd = fd_steal(&copy);
}

u64 object_size_of_copy(const struct object *object)
{
    return object->fd != object->original_fd ? (u64)object->status.st_size : 0;
}

bool object_is_linked(const struct object *object)
{
    struct stat now;
    return fstat(object->original_fd, &now) == 0 && now.st_nlink;
}

bool object_is_current(const struct object *object)
{
    const struct stat *then = &object->status;
    struct stat now;
    if (fstat(object->original_fd, &now) != 0 || now.st_size != then->st_size)
        return false;
    if (nanoseconds_of(now.st_ctim) == nanoseconds_of(then->st_ctim))
        return true;
    /* Renaming, unlinking and touching change the ctime too. */
    if (!*object->build_id)
        return nanoseconds_of(now.st_mtim) == nanoseconds_of(then->st_mtim);
    g_autofree char *build_id = read_build_id(object);
    return g_str_equal(build_id, object->build_id);
}

bool object_is_native(const struct object *object)
{
    return object && object->header.e_machine == EM_X86_64 &&
           object->header.e_ident[EI_CLASS] == ELFCLASS64;
}

u64 object_entry(const struct object *object)
{
    return object->header.e_entry;
}

static bool is_code(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

struct span object_code_span(const struct object *object)
{
    struct span span = {~0ULL, 0};
    for (size_t i = 0; i < object->segment_count; i++) {
        const GElf_Phdr *segment = &object->segments[i];
        if (is_code(segment)) {
            span.start = MIN(span.start, segment->p_vaddr);
            span.end = MAX(span.end, segment->p_vaddr + segment->p_filesz);
        }
    }
    return span.start < span.end ? span : (struct span){};
}

const GElf_Phdr *object_segment(const struct object *object, u32 type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return nullptr;
}

const GElf_Phdr *object_segment_at(const struct object *object, u64 address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const GElf_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return nullptr;
}

bool object_address_of_mapping(const struct object *object, struct span offsets, u64 *address)
{
    /* Segments can share a page of the file, so take the one that fills most of the mapping. */
    u64 most = 0;
    for (size_t i = 0; i < object->segment_count; i++) {
        const GElf_Phdr *segment = &object->segments[i];
        u64 start = MAX(offsets.start, segment->p_offset);
        u64 end = MIN(offsets.end, segment->p_offset + segment->p_filesz);
        if (is_code(segment) && start < end && end - start > most) {
            most = end - start;
            *address = offsets.start - segment->p_offset + segment->p_vaddr;
        }
    }
    return most > 0;
}

size_t object_read_file(const struct object *object, u64 offset, void *buffer, size_t size)
{
    size_t done = 0;
    for (ssize_t got = 1; done < size && got > 0; done += (size_t)MAX(got, 0))
        got = pread(object->fd, (u8 *)buffer + done, size - done, (off_t)(offset + done));
    return object_is_intact(object) ? done : 0;
}

size_t object_read(const struct object *object, u64 address, void *buffer, size_t size)
{
    const GElf_Phdr *segment = object ? object_segment_at(object, address) : nullptr;
    if (!segment)
        return 0;
    u64 skip = address - segment->p_vaddr;
    return object_read_file(object, segment->p_offset + skip, buffer,
                            MIN(size, segment->p_filesz - skip));
}

static size_t read_text(const void *object, u64 address, void *buffer, size_t size)
{
    return object_read(object, address, buffer, size);
}

struct text_source object_text(const struct object *object)
{
    return (struct text_source){read_text, object};
}

Elf *object_begin_elf(const struct object *object)
{
    elf_version(EV_CURRENT);
    return object ? elf_begin(object->fd, ELF_C_READ, nullptr) : nullptr;
}
