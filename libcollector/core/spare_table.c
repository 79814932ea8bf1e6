#include "libcollector/core/spare_table.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/unwind/debug_frame.h"

#include <link.h>

#define SECTION_NAME ".debug_frame"

/* The compared bytes hold the ELF header, the program headers and the build ID. */
enum { COMPARED_SIZE = 1024, MAX_SECTIONS = 128, MAX_SECTION_SIZE = 64 << 20 };

static bool is_loaded_at(long file, uintptr_t start)
{
    static char head[COMPARED_SIZE];
    return exp_syscall_read_at(file, head, sizeof head, 0) && memcmp(head, ELFMAG, SELFMAG) == 0 &&
           memcmp(head, (const void *)start, sizeof head) == 0;
}

static const ElfW(Shdr) * find_section(long file, const ElfW(Ehdr) * header)
{
    static ElfW(Shdr) sections[MAX_SECTIONS];
    if (header->e_shnum > MAX_SECTIONS || header->e_shstrndx >= header->e_shnum ||
        !exp_syscall_read_at(file, sections, header->e_shnum * sizeof *sections, header->e_shoff))
        return NULL;
    uint64_t names = sections[header->e_shstrndx].sh_offset;
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        char name[sizeof SECTION_NAME] = "";
        if (section->sh_type == SHT_PROGBITS &&
            !(section->sh_flags & (SHF_ALLOC | SHF_COMPRESSED)) &&
            exp_syscall_read_at(file, name, sizeof name, names + section->sh_name) &&
            memcmp(name, SECTION_NAME, sizeof name) == 0)
            return section;
    }
    return NULL;
}

static struct eh_table read_table(long file, const ElfW(Shdr) * section, uintptr_t bias)
{
    size_t size = section ? section->sh_size : 0;
    uint8_t *room = size && size <= MAX_SECTION_SIZE ? memory_map(debug_frame_room(size)) : NULL;
    if (room && exp_syscall_read_at(file, room, size, section->sh_offset))
        return debug_frame_convert(room, size, bias);
    if (room)
        memory_unmap(room, debug_frame_room(size));
    return (struct eh_table){0};
}

struct eh_table spare_table_load(const char *path, uintptr_t start, uintptr_t bias)
{
    struct eh_table table = {0};
    long file = EXP_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return table;
    if (is_loaded_at(file, start))
        table = read_table(file, find_section(file, (const ElfW(Ehdr) *)start), bias);
    EXP_SYSCALL(close, file);
    return table;
}

void spare_table_retire(const struct eh_table *table)
{
    if (table->begin)
        memory_retire((void *)table->begin, (size_t)(table->end - table->begin));
}
