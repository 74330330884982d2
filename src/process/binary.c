#include "process/binary.h"

#include "base/clock.h"
#include "object/debugfile.h"
#include "object/sections.h"

enum {
    SEGMENT_COPY_MAX = 1 << 30
};

struct holder {
    struct binary binary;
    struct object *object;
    struct cfi *cfi;
    struct runtime *runtime;
    /* The owners of the tables' bytes. */
    Elf *elf, *debug_elf;
    u8 *header_copy, *eh_frame_copy;
    char *path, *identity;
};

static char *identify(const struct object *object)
{
    const struct stat *status = object_status(object);
    if (*object_build_id(object))
        return g_strdup(object_build_id(object));
    return g_strdup_printf("%llu@%llu", (u64)status->st_size, nanoseconds_of(status->st_mtim));
}

static struct cfi_section named_section(Elf *elf, const char *name)
{
    struct section section = section_by_name(elf, name);
    return (struct cfi_section){section_bytes(&section), section.header.sh_addr, false};
}

static struct cfi_section copy_loaded(const struct object *object, u64 address, u64 size, u8 **copy)
{
    const GElf_Phdr *segment = object_segment_at(object, address);
    if (!segment)
        return (struct cfi_section){};
    size = MIN(size, MIN(segment->p_filesz - (address - segment->p_vaddr), SEGMENT_COPY_MAX));
    *copy = g_malloc(size);
    return (struct cfi_section){{*copy, object_read(object, address, *copy, size)}, address, false};
}

static struct cfi_sections read_tables(struct holder *holder)
{
    const struct object *object = holder->object;
    struct cfi_sections sections = {.eh_frame = named_section(holder->elf, ".eh_frame"),
                                    .debug_frame = named_section(holder->elf, ".debug_frame")};
    if (!sections.debug_frame.bytes.size)
        sections.debug_frame = named_section(holder->debug_elf, ".debug_frame");

    const GElf_Phdr *header = object_segment(object, PT_GNU_EH_FRAME);
    if (header)
        sections.eh_frame_hdr =
            copy_loaded(object, header->p_vaddr, header->p_filesz, &holder->header_copy);
    /* A file can do without section headers. Then only the end of the segment bounds the table. */
    u64 address = cfi_locate_eh_frame(&sections.eh_frame_hdr);
    if (address && !sections.eh_frame.bytes.size)
        sections.eh_frame = copy_loaded(object, address, ~0ULL, &holder->eh_frame_copy);
    return sections;
}

struct binary *binary_new(struct object *object, const struct debug_search *search)
{
    struct holder *holder = g_new0(struct holder, 1);
    struct binary *binary = &holder->binary;
    holder->object = object;
    holder->path = g_strdup(search->path);
    binary->identity = holder->identity = object ? identify(object) : g_strdup(search->build_id);
    binary->notes = g_ptr_array_new_with_free_func(g_free);
    binary->sources.file = (struct debug_search){
        search->options, holder->path, binary_build_id_in(binary->identity), object, search->root};
    if (!object_has_dwarf(object))
        binary->sources.debug = debugfile_find(&binary->sources.file, binary->notes);

    holder->elf = object_begin_elf(object);
    holder->debug_elf = object_begin_elf(binary->sources.debug.object);
    struct cfi_sections sections =
        object_is_native(object) ? read_tables(holder) : (struct cfi_sections){};
    binary->sources.cfi = holder->cfi = cfi_new(&sections);
    if (!object)
        return binary;
    if (object_is_native(object))
        binary->sources.runtime = holder->runtime = runtime_new(object, holder->elf, holder->cfi);
    binary->code = code_new(&(struct code_description){holder->cfi, object_text(object),
                                                       object_code_span(object),
                                                       object_entry(object), holder->runtime});
    if (object_is_intact(object))
        return binary;
    binary_free(binary);
    return nullptr;
}

void binary_free(struct binary *binary)
{
    struct holder *holder = (struct holder *)binary;
    g_clear_pointer(&binary->code, code_free);
    g_ptr_array_unref(binary->notes);
    g_clear_pointer(&holder->runtime, runtime_free);
    cfi_free(holder->cfi);
    elf_end(holder->elf);
    elf_end(holder->debug_elf);
    debug_file_clear(&binary->sources.debug);
    fd_clear(&binary->sources.file.root);
    g_clear_pointer(&holder->object, object_free);
    g_free(holder->header_copy);
    g_free(holder->eh_frame_copy);
    g_free(holder->path);
    g_free(holder->identity);
    g_free(holder);
}

struct object *binary_reopen_object(const char *path, const char *identity)
{
    owned(object) object =
        g_str_equal(path, VDSO_PATH) ? object_open_vdso() : object_open_path(path);
    g_autofree char *found = object ? identify(object) : nullptr;
    return found && g_str_equal(found, identity) ? g_steal_pointer(&object) : nullptr;
}

const char *binary_build_id_in(const char *identity)
{
    return identity[strspn(identity, "0123456789abcdef")] ? "" : identity;
}

bool binary_is_at_its_path(const struct binary *binary)
{
    return object_is_linked(binary->sources.file.object) &&
           object_is_current(binary->sources.file.object);
}
