#include "libcollector/collect/attach/loaded_files.h"

#include "experiments/write/syscall.h"
#include "libcollector/collect/proc/file_ways.h"
#include "libcollector/collect/proc/listing.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct reading {
    const struct target *target;
    struct string_set *strings;
    struct loaded_files files;
    const char *program;
    struct mapping first; /* the latest mapping of a file's start */
    bool has_code;        /* that file is the last of the list */
};

/* The first page holds the headers and the build ID. */
bool loaded_file_is(const struct target *target, const struct loaded_file *file,
                    const struct sym_elf *elf)
{
    unsigned char page[EXP_PAGE_SIZE];
    GElf_Phdr segment;
    size_t size = sizeof(Elf64_Ehdr);
    for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
        if ((segment.p_type == PT_PHDR || segment.p_type == PT_NOTE) &&
            segment.p_offset < sizeof page)
            size = MAX(size, segment.p_offset + segment.p_filesz);
    size = MIN(size, MIN(sizeof page, elf->size));
    return target_read(target, file->header, page, size) && memcmp(page, elf->image, size) == 0;
}

static struct sym_elf *open_build(const struct reading *reading, const struct loaded_file *file)
{
    struct file_ways proc = file_ways_of(reading->strings, reading->target->id,
                                         reading->first.start, reading->first.end, file->path);
    const char *ways[] = {file->is_program ? proc.as_program : "", proc.by_mapping, proc.under_root,
                          file->path};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const char *cause;
        struct sym_elf *elf = sym_elf_open(ways[i], &cause);
        if (elf && loaded_file_is(reading->target, file, elf)) {
            elf->path = file->path;
            return elf;
        }
        sym_elf_close(elf);
    }
    return NULL;
}

static void add_file(struct reading *reading, const struct mapping *code)
{
    struct loaded_file *file = MEM_APPEND(reading->files.items, reading->files.count);
    *file = (struct loaded_file){.path = reading->first.name,
                                 .header = reading->first.start,
                                 .code_start = code->start,
                                 .code_end = code->end,
                                 .is_program = reading->first.name == reading->program};
    uint64_t first_address = 0;
    if ((file->elf = open_build(reading, file)))
        sym_elf_address(file->elf, 0, &first_address);
    file->bias = file->header - first_address;
}

static const char *keep_path(struct string_set *strings, const char *name)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(name), stem = length - MIN(length, strlen(deleted));
    return string_set_format(strings, "%.*s",
                             (int)(strcmp(name + stem, deleted) == 0 ? stem : length), name);
}

static void take_mapping(void *context, const struct mapping *mapping)
{
    struct reading *reading = context;
    struct loaded_files *files = &reading->files;
    if (strcmp(mapping->name, "[vdso]") == 0) {
        files->kernel_code = mapping->start;
        files->kernel_code_size = mapping->end - mapping->start;
    }
    if (*mapping->name != '/' || mapping->access[3] != 'p')
        return;
    const char *path = keep_path(reading->strings, mapping->name);
    /* Several segments may lie in a small file's first page. */
    if (mapping->offset == 0 && (path != reading->first.name || reading->has_code)) {
        reading->first = *mapping;
        reading->first.name = path;
        reading->has_code = false;
    }
    if (mapping->access[2] != 'x' || path != reading->first.name)
        return;
    if (reading->has_code)
        files->items[files->count - 1].code_end = mapping->end;
    else
        add_file(reading, mapping);
    reading->has_code = true;
}

struct loaded_files loaded_files_read(const struct target *target, struct string_set *strings)
{
    char program[PATH_MAX] = "";
    if (readlink(proc_path(target->id, "exe").text, program, sizeof program - 1) < 0)
        return (struct loaded_files){0};
    struct reading reading = {
        .target = target, .strings = strings, .program = keep_path(strings, program)};
    listing_each_briefly(target->id, take_mapping, &reading);
    return reading.files;
}

void loaded_files_close(struct loaded_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        sym_elf_close(files->items[i].elf);
    free(files->items);
    *files = (struct loaded_files){0};
}

static void match_mapping(void *context, const struct mapping *mapping)
{
    struct mapping *wanted = context;
    if (mapping->start == wanted->start && mapping->inode == wanted->inode &&
        mapping->access[3] == 's')
        wanted->end = mapping->end;
}

bool loaded_at(const struct target *target, uint64_t address, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    struct mapping wanted = {.start = address, .inode = status.st_ino};
    listing_each_briefly(target->id, match_mapping, &wanted);
    return wanted.end != 0;
}
