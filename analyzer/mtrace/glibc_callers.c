#include "analyzer/mtrace/glibc_callers.h"

#include "analyzer/mtrace/glibc_line.h"
#include "analyzer/symbols/symbols.h"
#include "experiments/base/string_set.h"
#include "experiments/binaries/elf_file.h"

#include <demangle.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINE_DEPTH = 64, MAX_NAME_LENGTH = 2000, MAX_BINARY_WARNINGS = 20 };

struct glibc_callers {
    struct recorder *recorder;
    int64_t log_time;
    struct symbolizer *symbolizer;
    struct string_set texts, paths;
    uint64_t *stacks;          /* numbered like `texts` */
    struct sym_elf **binaries; /* numbered like `paths`; NULL if unusable */
    size_t stack_count, binary_count;
    uint64_t frame_count;
    unsigned binary_warnings;
};

struct glibc_callers *glibc_callers_create(struct recorder *recorder, int64_t log_time)
{
    struct glibc_callers *callers = mem_zeroed(1, sizeof *callers);
    callers->recorder = recorder;
    callers->log_time = log_time;
    callers->symbolizer = sym_create();
    return callers;
}

void glibc_callers_destroy(struct glibc_callers *callers)
{
    for (size_t i = 0; i < callers->binary_count; i++) {
        if (callers->binaries[i])
            sym_elf_close(callers->binaries[i]);
    }
    string_set_clear(&callers->texts);
    string_set_clear(&callers->paths);
    sym_destroy(callers->symbolizer);
    free(callers->stacks);
    free(callers->binaries);
    free(callers);
}

static const struct sym_elf *open_binary(struct glibc_callers *callers, const char *path)
{
    size_t number = string_set_add(&callers->paths, path);
    if (number < callers->binary_count)
        return callers->binaries[number];
    const char *cause;
    struct sym_elf *binary = sym_elf_open(callers->paths.list.items[number], &cause);
    if (binary && callers->log_time && binary->mtime > callers->log_time) {
        sym_elf_close(binary);
        binary = NULL;
        cause = "it is newer than the log";
    }
    if (!binary && callers->binary_warnings++ < MAX_BINARY_WARNINGS)
        recorder_warn(callers->recorder, "binary", "no source lines for callers in %.*s: %s",
                      MAX_NAME_LENGTH, path, cause);
    *MEM_APPEND(callers->binaries, callers->binary_count) = binary;
    return binary;
}

/* Newer glibc counts from the object's first byte. Older glibc gives the address in memory, which
 * says something only in an executable with a fixed address. */
static bool find_file_offset(const struct sym_elf *file, uint64_t address, uint64_t *offset)
{
    GElf_Phdr segment;
    bool first = true;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (first && address < segment.p_vaddr)
            address += segment.p_vaddr - segment.p_offset;
        first = false;
        if (address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return segment.p_flags & PF_X;
        }
    }
    return false;
}

static const struct sym_location *locate(struct glibc_callers *callers,
                                         const struct glibc_caller *caller)
{
    const struct sym_elf *file = *caller->file ? open_binary(callers, caller->file) : NULL;
    uint64_t offset;
    if (!file || !find_file_offset(file, caller->address - 1, &offset))
        return NULL;
    struct sym_identity identity = {.path = caller->file, .build_id = file->build_id};
    return sym_resolve(sym_open(callers->symbolizer, &identity), offset);
}

static char *name_from_log(const struct glibc_caller *caller)
{
    if (*caller->symbol) {
        char *demangled = cplus_demangle(caller->symbol, DMGL_PARAMS | DMGL_ANSI);
        return demangled ? demangled : mem_string(caller->symbol);
    }
    if (!caller->address)
        return mem_string(*caller->file ? caller->file : "(no caller)");
    return mem_format("%s%s%#" PRIx64, caller->file, *caller->file ? "+" : "", caller->address);
}

static uint64_t write_frame(struct glibc_callers *callers, const struct sym_frame *frame,
                            const char *fallback)
{
    const char *function = frame->function ? frame->function : fallback;
    char *name = mem_format("%.*s", MAX_NAME_LENGTH, function);
    const char *file = frame->file && strlen(frame->file) <= MAX_NAME_LENGTH ? frame->file : NULL;
    uint64_t address = EXP_NAMED_FRAME_BASE + callers->frame_count++ * EXP_NAMED_FRAME_SIZE;
    recorder_frame(callers->recorder, address,
                   &(struct exp_named_frame){name, "caller", file, frame->line});
    free(name);
    return address;
}

static uint64_t write_stack(struct glibc_callers *callers, const struct glibc_caller *caller)
{
    const struct sym_location *location = locate(callers, caller);
    char *fallback = name_from_log(caller);
    uint64_t frames[MAX_INLINE_DEPTH];
    size_t count = 0;
    if (!location)
        frames[count++] = write_frame(callers, &(struct sym_frame){0}, fallback);
    for (; location && count < location->frame_count && count < MAX_INLINE_DEPTH; count++)
        frames[count] = write_frame(callers, &location->frames[count], fallback);
    free(fallback);
    return recorder_stack(callers->recorder, frames, count);
}

uint64_t glibc_callers_stack(struct glibc_callers *callers, const char *text)
{
    size_t number = string_set_add(&callers->texts, text);
    if (number == callers->stack_count) {
        char *copy = mem_string(text);
        struct glibc_caller caller = glibc_parse_caller(copy);
        uint64_t stack = write_stack(callers, &caller);
        *MEM_APPEND(callers->stacks, callers->stack_count) = stack;
        free(copy);
    }
    return callers->stacks[number];
}
