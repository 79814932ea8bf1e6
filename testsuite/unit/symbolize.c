/*
 * With no arguments, checks that the symbolizer can name this program's own code.
 *
 * symbolize [-b BUILD_ID] [-s SIZE] [-t MTIME] [-a ARCHIVE_DIR] [-n] FILE... is test_symbols.py's
 * driver. It looks up each hexadecimal file offset of its input in each file, and prints
 * "@ADDRESS", then "FUNCTION<tab>FILE<tab>LINE" for each frame; at the end, "!PROBLEM" for each
 * problem. With -n it asks for the function alone.
 */
#undef NDEBUG
#include "analyzer/symbols/symbols.h"
#include "experiments/format/archive.h"

#include <assert.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int find_own_offset(struct dl_phdr_info *program, size_t size, void *offset)
{
    (void)size;
    uintptr_t address = (uintptr_t)find_own_offset - program->dlpi_addr;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            *(uint64_t *)offset = address - segment->p_vaddr + segment->p_offset;
    }
    return 1;
}

static void check_self(struct symbolizer *symbolizer)
{
    char name[EXP_ARCHIVE_NAME_SIZE];
    assert(exp_archive_name("/usr/lib/x86_64-linux-gnu/libc.so.6", name));
    assert(strcmp(name, "libc.so.6_dnWuQRcLhw9") == 0);
    assert(!exp_archive_build_name("/bin/sh", "../../x", 0, 0, name));

    uint64_t offset = 0;
    dl_iterate_phdr(find_own_offset, &offset);
    const struct sym_identity identity = {.path = "/proc/self/exe"};
    struct sym_object *object = sym_open(symbolizer, &identity);
    assert(sym_open(symbolizer, &identity) == object);
    const char *function = sym_function(object, offset);
    assert(function && strcmp(function, "find_own_offset") == 0);
    const struct sym_location *location = sym_resolve(object, offset);
    assert(location->frames[location->frame_count - 1].function == function);
    assert(sym_resolve(object, offset) == location);
    assert(!sym_function(object, 0));
    assert(!sym_problem(symbolizer, 0));
}

static void print_location(const struct sym_location *location)
{
    printf("@%" PRIx64 "\n", location->address);
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct sym_frame *frame = &location->frames[i];
        assert(frame->inlined == (i + 1 < location->frame_count));
        printf("%s\t%s\t%" PRIu32 "\n", frame->function ? frame->function : "",
               frame->file ? frame->file : "", frame->line);
    }
}

static void print_function(const char *function)
{
    printf("@0\n%s\t\t0\n", function ? function : "");
}

static void drive(struct symbolizer *symbolizer, int argc, char **argv)
{
    struct sym_identity identity = {0};
    bool names_only = false;
    for (int option; (option = getopt(argc, argv, "b:s:t:a:n")) != -1;) {
        assert(option != '?');
        if (option == 'b')
            identity.build_id = optarg;
        else if (option == 's')
            identity.file_size = strtoull(optarg, NULL, 10);
        else if (option == 't')
            identity.mtime = strtoll(optarg, NULL, 10);
        else if (option == 'a')
            identity.archive_dir = optarg;
        else
            names_only = true;
    }
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t offset = strtoull(line, NULL, 16);
        for (int i = optind; i < argc; i++) {
            identity.path = argv[i];
            struct sym_object *object = sym_open(symbolizer, &identity);
            if (names_only)
                print_function(sym_function(object, offset));
            else
                print_location(sym_resolve(object, offset));
        }
    }
    for (size_t i = 0; sym_problem(symbolizer, i); i++)
        printf("!%s\n", sym_problem(symbolizer, i));
}

int main(int argc, char **argv)
{
    struct symbolizer *symbolizer = sym_create();
    assert(symbolizer);
    if (argc == 1)
        check_self(symbolizer);
    else
        drive(symbolizer, argc, argv);
    sym_destroy(symbolizer);
    return 0;
}
