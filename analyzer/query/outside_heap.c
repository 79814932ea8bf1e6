#include "analyzer/query/outside_heap.h"

#include "analyzer/query/callers.h"
#include "analyzer/symbols/function_name.h"
#include "experiments/base/number_text.h"

#include <fnmatch.h>
#include <stdlib.h>

/* Below this share of the heap's peak, it may be the allocator's tables, and matters little. */
enum { LEAST_PEAK_SHARE = 8 };

#define ARROW_LIBRARY "libarrow*.so*"
#define HOOK_ADVICE \
    "for an allocator in it, install its debug symbols or give collect --allocator PREFIX"

/* By the name of a binary. */
static const struct {
    const char *pattern, *advice;
} switches[] = {
    {ARROW_LIBRARY, "record with ARROW_DEFAULT_MEMORY_POOL=system"},
    {"beam?(.*)", "start Erlang with +Mea min"},
    {"@(java|libjvm.so)", "record Java objects with collect -j on"},
    {"@(python*([0-9.])?([dmt])|libpython*.so*)", "record with collect --script-frames on"},
};

static bool is_notable(const struct model_process *process)
{
    uint64_t bytes = outside_bytes(&process->outside);
    return bytes && bytes >= process->levels[EXP_KIND_MALLOC].peak / LEAST_PEAK_SHARE;
}

const struct model_process *outside_heap_process(const struct model *model)
{
    const struct model_process *most = NULL;
    for (size_t i = 0; i < model->process_count; i++) {
        const struct model_process *process = &model->processes[i];
        if (is_notable(process) &&
            (!most || outside_bytes(&process->outside) > outside_bytes(&most->outside)))
            most = process;
    }
    return most;
}

bool outside_heap_mapper(struct model *model, const struct outside_heap *outside,
                         struct source_frame *frame)
{
    if (!outside->mapper_bytes || outside->mapper == STACK_EMPTY)
        return false;
    struct frame_walk walk = {&model->tree, outside->mapper, 0};
    *frame = frame_at(walk);
    return true;
}

static const char *switch_of(const char *binary)
{
    for (size_t i = 0; binary && i < COUNT_OF(switches); i++)
        if (fnmatch(switches[i].pattern, basename(binary), FNM_EXTMATCH) == 0)
            return switches[i].advice;
    return NULL;
}

static char *program_of(const struct model_process *process)
{
    char *path = mem_substring(process->command, strcspn(process->command, " "));
    char *name = mem_string(basename(path));
    free(path);
    return name;
}

/* Where no mapper is known. Arrow's buffers outweigh the interpreter that has loaded it. */
static const char *likely_switch(const struct model *model, const struct model_process *process)
{
    for (size_t i = 0; i < model->tree.object_count; i++)
        if (fnmatch(ARROW_LIBRARY, basename(model->tree.objects[i].path), 0) == 0)
            return switch_of(model->tree.objects[i].path);
    char *program = program_of(process);
    const char *advice = switch_of(program);
    free(program);
    return advice;
}

static enum outside_part largest_part(const struct outside_heap *outside)
{
    enum outside_part largest = 0;
    for (enum outside_part part = 0; part < OUTSIDE_PART_COUNT; part++)
        largest = outside->parts[part] > outside->parts[largest] ? part : largest;
    return largest;
}

/* Nothing, if it is nearly all. */
static char *share_text(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 16 ? mem_string("")
                                      : mem_format("%s of it ", text_bytes(part).text);
}

static char *mapper_explained(const struct source_frame *mapper)
{
    const char *advice = switch_of(mapper->object);
    char *name = function_name_short(mapper->label);
    bool has_both = mapper->function && mapper->object;
    char *text = mem_format("mapped by %s%s%s. See --kind mmap; %s%s", name, has_both ? " in " : "",
                            has_both ? basename(mapper->object) : "", advice ? "or " : "",
                            advice ? advice : HOOK_ADVICE);
    free(name);
    return text;
}

static char *part_explained(const struct model *model, const struct model_process *process,
                            enum outside_part part)
{
    if (part == OUTSIDE_MAPPED)
        return mem_string("mapped by the program. See --kind mmap");
    if (part == OUTSIDE_STATIC_DATA)
        return mem_string(
            "in the zero-filled data of a binary. nm --size-sort lists its arrays; " HOOK_ADVICE);
    if (part == OUTSIDE_SEGMENT)
        return mem_string("taken by the program with sbrk. See --kind carrier; " HOOK_ADVICE);
    const char *advice = likely_switch(model, process);
    if (process->outside.lacks_mappings)
        return mem_format(
            "in anonymous mappings. Record with -H on, and --kind mmap shows whose%s%s",
            advice ? "; or " : "", advice ? advice : "");
    return mem_format(
        "in mappings %s, which --kind mmap cannot show. Look at the program's runtime: %s",
        process->began_in_mid_life ? "from before the attach or made by system call"
                                   : "that were inherited or made by system call",
        advice ? advice : HOOK_ADVICE);
}

/* Nothing, if there is only one. */
static char *process_named(const struct model *model, const struct model_process *process)
{
    size_t others = 0;
    for (size_t i = 0; i < model->process_count; i++)
        others += &model->processes[i] != process && is_notable(&model->processes[i]);
    if (model->process_count == 1)
        return mem_string("");
    char *program = program_of(process);
    char *text = others ? mem_format(" of process %u (%s; the most of %zu such)", process->pid,
                                     program, others + 1)
                        : mem_format(" of process %u (%s)", process->pid, program);
    free(program);
    return text;
}

void warn_of_outside_heap(struct model *model, enum exp_kind kind)
{
    const struct model_process *process = outside_heap_process(model);
    if (!process)
        return;
    const struct outside_heap *outside = &process->outside;
    enum outside_part part = largest_part(outside);
    /* The report is about this very memory. */
    if (kind == EXP_KIND_MMAP && part == OUTSIDE_MAPPED)
        return;
    struct source_frame mapper;
    bool is_named = part == OUTSIDE_MAPPED && outside_heap_mapper(model, outside, &mapper);
    char *whose = process_named(model, process);
    char *share =
        share_text(is_named ? outside->mapper_bytes : outside->parts[part], outside_bytes(outside));
    char *cause = is_named ? mapper_explained(&mapper) : part_explained(model, process, part);
    model_warn(model, "outside_heap", false,
               "%s of private memory%s is outside the recorded blocks, %s%s",
               text_bytes(outside_bytes(outside)).text, whose, share, cause);
    free(cause);
    free(share);
    free(whose);
}
