/* The binaries' copies in an experiment's archive directory. */
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define EXP_ARCHIVE_NAME_SIZE (NAME_MAX + 1)

/* The note that marks a copy as an extract, which has only the sections that names come from. */
#define EXP_EXTRACT_NOTE_NAME "Heapledger"
#define EXP_EXTRACT_NOTE_TYPE 0x58545243

struct exp_extract_note {
    Elf64_Nhdr header;
    char name[12];
    uint64_t original_size;
};
_Static_assert(sizeof(struct exp_extract_note) == 32, "on-disk size");

/* gprofng's name for the copy of `path`: BASENAME_HASH. False if no file name can hold it. */
bool exp_archive_name(const char *path, char name[EXP_ARCHIVE_NAME_SIZE]);

/*
 * The name of one build of `path`: BASENAME_HASH.BUILDID or, where `build_id` (hex) is NULL or
 * empty, BASENAME_HASH.SIZE-MTIME with the values in map.xml. A second build at one path goes
 * under this name. So does every file without a build ID, as a link beside the plain name: only
 * the name tells which build it is once the experiment has been copied.
 */
bool exp_archive_build_name(const char *path, const char *build_id, uint64_t file_size,
                            int64_t mtime, char name[EXP_ARCHIVE_NAME_SIZE]);
