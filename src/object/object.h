/*
 * One ELF file, held by a descriptor.
 *
 * Nothing is memory-mapped, so a file that shrinks cannot fault. A file that is rewritten in place
 * keeps its inode, and the descriptor then shows the new content: whoever copies bytes out asks
 * object_is_intact() afterwards. Addresses are link-time addresses. Any thread may use an object.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/scope.h"
#include "isa/text.h"

/* Takes over `fd`. nullptr unless the file is ELF. */
struct object *object_open(int fd);
/* nullptr unless `path` is a regular ELF file. */
struct object *object_open_path(const char *path);
/* From a copy of these bytes. */
struct object *object_open_image(struct bytes image);
/* The code that the running kernel maps into each 64-bit process. */
struct object *object_open_vdso(void);
DECLARE_DESTRUCTOR(object)

/* In hexadecimal; "" for a file without one. */
const char *object_build_id(const struct object *object);
/* As the file was when it was opened. */
const struct stat *object_status(const struct object *object);
/* Of its inode; 0 if the file system does not say. */
u32 object_generation(const struct object *object);

/* Whether the file still has the content that it was opened with. */
bool object_is_intact(const struct object *object);
/* Whether the file that was opened still has it, even if the object has become a copy. */
bool object_is_current(const struct object *object);
/* Whether it still has a name in some folder. */
bool object_is_linked(const struct object *object);
/* Makes the object a copy in memory, which stays intact whatever happens to the file. */
void object_copy(struct object *object);
/* 0 unless it is one. */
u64 object_size_of_copy(const struct object *object);
/* Whether the file holds code for the architecture that wick decodes. */
bool object_is_native(const struct object *object);
u64 object_entry(const struct object *object);

/* From the lowest to the highest address of executable code. */
struct span object_code_span(const struct object *object);
/* The first program header of this type, or nullptr. */
const GElf_Phdr *object_segment(const struct object *object, u32 type);
/* The loadable segment whose content includes `address`, or nullptr. */
const GElf_Phdr *object_segment_at(const struct object *object, u64 address);
/* For an executable mapping of these file offsets, the address of its first byte. */
bool object_address_of_mapping(const struct object *object, struct span offsets, u64 *address);

/* Copies what is loaded at `address`, up to the end of its segment. Nothing unless intact. */
size_t object_read(const struct object *object, u64 address, void *buffer, size_t size);
/* The same by offset in the file. */
size_t object_read_file(const struct object *object, u64 offset, void *buffer, size_t size);
struct text_source object_text(const struct object *object);

/* A libelf handle of the caller's own, since a handle serves one thread. Either may be nullptr. */
Elf *object_begin_elf(const struct object *object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
