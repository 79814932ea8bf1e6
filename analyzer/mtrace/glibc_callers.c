#include "analyzer/mtrace/glibc_callers.h"

#include "analyzer/mtrace/glibc_line.h"
#include "analyzer/symbols/demangling.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/symbols/symbols.h"
#include "experiments/base/string_set.h"
#include "experiments/binaries/elf_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINE_DEPTH = 64, MAX_NAME_LENGTH = 2000, MAX_BINARY_WARNINGS = 20 };

struct binary {
    struct sym_elf *file; /* NULL if unusable */
    struct sym_object *symbols;
    bool has_lent_names;
};

struct glibc_callers {
    struct recorder *recorder;
    int64_t log_time;
    struct symbolizer *symbolizer;
    struct string_set texts, paths;
    uint64_t *stacks;        /* numbered like `texts` */
    struct binary *binaries; /* numbered like `paths` */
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
    for (size_t i = 0; i < callers->binary_count; i++)
        sym_elf_close(callers->binaries[i].file);
    string_set_clear(&callers->texts);
    string_set_clear(&callers->paths);
    sym_destroy(callers->symbolizer);
    free(callers->stacks);
    free(callers->binaries);
    free(callers);
}

static void reject(struct glibc_callers *callers, struct binary *binary, const char *cause)
{
    const char *path = callers->paths.list.items[binary - callers->binaries];
    if (binary->has_lent_names)
        recorder_warn(callers->recorder, "binary",
                      "the first callers in %.*s may be named wrongly, and the rest have no source "
                      "lines: %s",
                      MAX_NAME_LENGTH, path, cause);
    else if (callers->binary_warnings++ < MAX_BINARY_WARNINGS)
        recorder_warn(callers->recorder, "binary", "no source lines for callers in %.*s: %s",
                      MAX_NAME_LENGTH, path, cause);
    sym_elf_close(binary->file);
    binary->file = NULL;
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

/* A log from another machine names files that exist here too, as other builds. */
static void check_symbol(struct glibc_callers *callers, struct binary *binary,
                         const struct glibc_caller *caller)
{
    uint64_t offset;
    if (!binary->file || !*caller->symbol ||
        !find_file_offset(binary->file, caller->address - 1, &offset))
        return;
    struct string_list aliases = {0};
    uint64_t distance = sym_aliases(binary->symbols, offset, &aliases) + 1;
    bool known = false;
    for (size_t i = 0; i < aliases.count; i++)
        known |= strcmp(aliases.items[i], caller->symbol) == 0;
    string_list_clear(&aliases);
    if (!known || distance != caller->offset)
        reject(callers, binary, "its functions are not where the log has them");
}

/* Most callers have no symbol, and the first that has one may come later. */
static void check_ahead(struct glibc_callers *callers, struct binary *binary, const char *path,
                        struct mtrace_bytes ahead)
{
    char *lines = mem_substring((const char *)ahead.data, ahead.length), *rest = lines;
    for (char *text; binary->file && (text = strsep(&rest, "\r\n"));) {
        struct glibc_line line;
        if (!strstr(text, path) || !glibc_parse_line(text, &line) || !*line.caller)
            continue;
        struct glibc_caller caller = glibc_parse_caller(text + (line.caller - text));
        if (strcmp(caller.file, path) == 0)
            check_symbol(callers, binary, &caller);
    }
    free(lines);
}

static struct binary *open_binary(struct glibc_callers *callers, const char *path,
                                  struct mtrace_bytes ahead)
{
    size_t number = string_set_add(&callers->paths, path);
    if (number < callers->binary_count)
        return &callers->binaries[number];
    struct binary *binary = MEM_APPEND(callers->binaries, callers->binary_count);
    const char *cause;
    binary->file = sym_elf_open(callers->paths.list.items[number], &cause);
    if (!binary->file) {
        reject(callers, binary, cause);
    } else if (callers->log_time && binary->file->mtime > callers->log_time) {
        reject(callers, binary, "it is newer than the log");
    } else {
        struct sym_identity identity = {.path = path, .build_id = binary->file->build_id};
        binary->symbols = sym_open(callers->symbolizer, &identity);
        check_ahead(callers, binary, path, ahead);
    }
    return binary;
}

static const struct sym_location *
locate(struct glibc_callers *callers, const struct glibc_caller *caller, struct mtrace_bytes ahead)
{
    if (!*caller->file)
        return NULL;
    struct binary *binary = open_binary(callers, caller->file, ahead);
    check_symbol(callers, binary, caller);
    uint64_t offset;
    if (!binary->file || !find_file_offset(binary->file, caller->address - 1, &offset))
        return NULL;
    binary->has_lent_names = true;
    return sym_resolve(binary->symbols, offset);
}

static char *name_from_log(const struct glibc_caller *caller)
{
    if (*caller->symbol)
        return sym_demangle(caller->symbol, SYM_READABLE);
    if (!caller->address)
        return mem_string(*caller->file ? caller->file : "(no caller)");
    return mem_format("%s%s%#" PRIx64, caller->file, *caller->file ? "+" : "", caller->address);
}

static uint64_t write_frame(struct glibc_callers *callers, const struct sym_frame *frame,
                            const char *fallback)
{
    const char *function = frame->function ? frame->function : fallback;
    char *name =
        strlen(function) > MAX_NAME_LENGTH ? function_name_short(function) : mem_string(function);
    name[strnlen(name, MAX_NAME_LENGTH)] = '\0';
    const char *file = frame->file && strlen(frame->file) <= MAX_NAME_LENGTH ? frame->file : NULL;
    uint64_t address = EXP_NAMED_FRAME_BASE + callers->frame_count++ * EXP_NAMED_FRAME_SIZE;
    recorder_frame(callers->recorder, address,
                   &(struct exp_named_frame){name, "caller", file, frame->line});
    free(name);
    return address;
}

static uint64_t write_stack(struct glibc_callers *callers, const struct glibc_caller *caller,
                            struct mtrace_bytes ahead)
{
    const struct sym_location *location = locate(callers, caller, ahead);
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

uint64_t glibc_callers_stack(struct glibc_callers *callers, const char *text,
                             struct mtrace_bytes ahead)
{
    size_t number = string_set_add(&callers->texts, text);
    if (number == callers->stack_count) {
        char *copy = mem_string(text);
        struct glibc_caller caller = glibc_parse_caller(copy);
        uint64_t stack = write_stack(callers, &caller, ahead);
        *MEM_APPEND(callers->stacks, callers->stack_count) = stack;
        free(copy);
    }
    return callers->stacks[number];
}
