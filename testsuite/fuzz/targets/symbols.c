/* An ELF file, mutated anywhere: its names are looked up, and its extract for the archive's too.
 * Then it is searched for an allocator, whose patches are planned. */
#include "testsuite/fuzz/target.h"

#include "analyzer/symbols/symbols.h"
#include "libcollector/collect/patch/survey.h"
#include "libcollector/collect/watch/archive_extract.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { LOOKUPS = 64, LARGE_ENOUGH_TO_EXTRACT = 1 << 20 };

static void look_up(const char *path, size_t size)
{
    struct symbolizer *symbolizer = sym_create();
    struct sym_object *object = sym_open(symbolizer, &(struct sym_identity){.path = path});
    for (size_t i = 0; i < LOOKUPS; i++) {
        const char *function = sym_resolve(object, size * i / LOOKUPS)->frames->function;
        const char *variable = sym_variable(object, size * i / LOOKUPS);
        printf("%s %s\n", function ? function : "", variable ? variable : "");
    }
    sym_defines(object, "malloc");
    sym_destroy(symbolizer);
}

static void plan_patches(const struct sym_elf *file)
{
    struct surveyor surveyor = {.prefixes = &(struct word_list){(const char *[]){"my_"}, 1}};
    struct survey own = survey_binary(&surveyor, file, "", true);
    struct survey libc = survey_libc(&surveyor, file);
    printf("%zu and %zu patches\n", own.count, libc.count);
    exported_symbol(file, "malloc");
    survey_clear(&own);
    survey_clear(&libc);
    string_set_clear(&surveyor.prefixes_found);
    string_set_clear(&surveyor.store.strings);
    string_set_clear(&surveyor.store.problems);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_start_afresh();
    fuzz_write("program", data, size, 0);
    look_up("program", size);
    fuzz_suppress("program", size, LOOKUPS);
    const char *cause;
    struct sym_elf *file =
        truncate("program", LARGE_ENOUGH_TO_EXTRACT) == 0 ? sym_elf_open("program", &cause) : NULL;
    struct extract *extract = file ? extract_create(file) : NULL;
    if (extract) {
        int copy = open("extract", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        while (extract_write_some(extract, copy) == COPY_MORE)
            continue;
        close(copy);
        look_up("extract", size);
    }
    extract_destroy(extract);
    if (file && arch_can_plan())
        plan_patches(file);
    sym_elf_close(file);
    return 0;
}
