/* The segments of a binary, as dl_iterate_phdr describes it. */
#pragma once

#include <link.h>
#include <stddef.h>
#include <stdint.h>

/* The one that holds all `size` bytes from `start`, or NULL. */
static inline const ElfW(Phdr) *
    loaded_segment_of(const struct dl_phdr_info *object, const void *start, size_t size)
{
    for (const ElfW(Phdr) *each = object->dlpi_phdr; each < object->dlpi_phdr + object->dlpi_phnum;
         each++) {
        uintptr_t offset = (uintptr_t)start - (object->dlpi_addr + each->p_vaddr);
        if (each->p_type == PT_LOAD && offset < each->p_memsz && size <= each->p_memsz - offset)
            return each;
    }
    return NULL;
}
