/* The binaries whose code a process has mapped. */
#pragma once

#include "experiments/base/string_set.h"
#include "experiments/binaries/elf_file.h"
#include "libcollector/collect/attach/target.h"

struct loaded_file {
    const char *path;    /* as /proc gives it */
    struct sym_elf *elf; /* NULL if the build that runs cannot be opened */
    uint64_t header;     /* the address of its first byte */
    uint64_t code_start, code_end;
    uint64_t bias;
    bool is_program;
};

struct loaded_files {
    struct loaded_file *items;
    size_t count;
    uint64_t kernel_code, kernel_code_size;
};

/* The paths go into `strings`. */
struct loaded_files loaded_files_read(const struct target *target, struct string_set *strings);
void loaded_files_close(struct loaded_files *files);

/* Whether it is a file of the same build. */
bool loaded_file_is(const struct target *target, const struct loaded_file *file,
                    const struct sym_elf *elf);
/* Whether the process has mapped this open file at `address`. */
bool loaded_at(const struct target *target, uint64_t address, int file);
