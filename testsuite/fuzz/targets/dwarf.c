/* An ELF file, mutated in its DWARF sections, and asked about its code. */
#include "testsuite/fuzz/target.h"

#include "analyzer/symbols/symbols.h"
#include "experiments/base/memory.h"
#include "experiments/binaries/elf_file.h"

#include <stdio.h>

enum { LOOKUPS = 48 };

/* Its `elf` may be NULL, which libelf takes as a file without sections. */
static struct sym_elf in_memory(const uint8_t *data, size_t size)
{
    elf_version(EV_CURRENT);
    return (struct sym_elf){
        .elf = elf_memory((char *)data, size), .image = (uint8_t *)data, .size = size};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const names[] = {".debug_line",    ".debug_rnglists", ".debug_ranges",
                                        ".debug_aranges", ".debug_addr",     ".debug_line_str",
                                        ".debug_info",    ".debug_abbrev"};
    struct sym_elf file = in_memory(data, size);
    const uint8_t *section = NULL;
    size_t section_size = 0;
    for (size_t i = 0; !section && i < COUNT_OF(names); i++)
        section = sym_elf_find_section(&file, names[(seed + i) % COUNT_OF(names)], &section_size);
    elf_end(file.elf);
    if (!section || !section_size)
        return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate((uint8_t *)section, section_size, section_size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_start_afresh();
    fuzz_write("program", data, size, 0);
    const char *cause;
    struct sym_elf *file = sym_elf_open("program", &cause);
    size_t code_size = 0;
    const uint8_t *code = file ? sym_elf_find_section(file, ".text", &code_size) : NULL;
    struct symbolizer *symbolizer = sym_create();
    struct sym_object *object = sym_open(symbolizer, &(struct sym_identity){.path = "program"});
    for (size_t i = 0; code && i < LOOKUPS; i++) {
        const struct sym_frame *frame =
            sym_resolve(object, (size_t)(code - file->image) + code_size * i / LOOKUPS)->frames;
        printf("%s:%u\n", frame->file ? frame->file : "", frame->line);
    }
    sym_destroy(symbolizer);
    sym_elf_close(file);
    return 0;
}
