/* Translates a recorded process into the stream that an Erlang VM would have sent. */
#include "analyzer/mtrace/export.h"
#include "analyzer/mtrace/native_blocks.h"
#include "analyzer/mtrace/native_carriers.h"
#include "experiments/base/safe_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* emem corrupts its heap on a part of the header over 128 bytes, and divides by zero after a run
 * shorter than a millisecond. */
enum { MAX_TYPE_NAME = 118, MAX_PROLOG_STRING = 40, SHORTEST_RUN = 1000 };

struct translator {
    struct exp_process *process;
    struct native_stream stream;
    struct native_blocks blocks;
    struct native_carriers carriers;
    uint64_t other_kinds; /* packets that the format has no place for */
};

static struct mtrace_bytes shortened(const char *text, size_t limit)
{
    struct mtrace_bytes bytes = mtrace_bytes_of(text ? text : "");
    if (bytes.length > limit) {
        bytes.length = limit;
        while (bytes.length && (bytes.data[bytes.length] & 0xc0) == 0x80) /* inside a character */
            bytes.length--;
    }
    return bytes;
}

static void write_prolog(const struct translator *translator, uint16_t highest_type)
{
    const struct exp_process *process = translator->process;
    const struct exp_element *run = exp_log_next_event(process, "run", &(size_t){0});
    uint64_t start = run ? exp_attribute_number(run, "time", 0) : 0;
    char pid[16];
    (void)snprintf(pid, sizeof pid, "%" PRIu32, process->pid);
    struct mtrace_prolog prolog = {
        .flags = MTRACE_FLAG_64_BIT | MTRACE_FLAG_CARRIERS | MTRACE_FLAG_SEGMENT_CARRIERS,
        .highest_allocator = NATIVE_MMAP,
        .highest_type = highest_type,
        .start_gigaseconds = start / 1000000000,
        .start_seconds = start % 1000000000,
        .node = shortened(process->command, MAX_PROLOG_STRING),
        .host = shortened(exp_log_attribute(process, "system", "hostname"), MAX_PROLOG_STRING),
        .pid = mtrace_bytes_of(pid),
    };
    mtrace_output_prolog(translator->stream.output, &prolog);
}

static void write_allocator(struct mtrace_output *output, uint16_t index, const char *name)
{
    mtrace_output_row(output, &(struct mtrace_row){.tag = MTRACE_ROW_ALLOCATOR,
                                                   .flags = MTRACE_ALLOCATOR_REPORTS_CARRIERS,
                                                   .index = index,
                                                   .name = mtrace_bytes_of(name),
                                                   .providers = {(const uint8_t[]){0, 0}, 2}});
}

static void write_type(struct mtrace_output *output, uint16_t index, const char *name,
                       uint16_t allocator)
{
    mtrace_output_row(output, &(struct mtrace_row){.tag = MTRACE_ROW_TYPE,
                                                   .index = index,
                                                   .name = shortened(name, MAX_TYPE_NAME),
                                                   .allocator = allocator});
}

static void write_header(const struct translator *translator)
{
    struct mtrace_output *output = translator->stream.output;
    const struct native_types *types = translator->blocks.types;
    uint16_t count = native_types_count(types);
    write_prolog(translator, count + 1);
    write_allocator(output, NATIVE_MALLOC, "malloc");
    write_allocator(output, NATIVE_MMAP, "mmap");
    for (unsigned type = 1; type <= count; type++)
        write_type(output, type, native_types_name(types, type), NATIVE_MALLOC);
    /* It has no blocks, but emem aborts on an allocator without a type. */
    write_type(output, count + 1, "(mappings)", NATIVE_MMAP);
    mtrace_output_row(output, &(struct mtrace_row){.tag = MTRACE_ROW_END});
}

static void set_time(struct translator *translator, uint64_t time)
{
    uint64_t start = translator->process->run_time;
    translator->stream.now = time > start ? (time - start) / 1000 : 0;
}

static bool translate_batch(void *context, const struct exp_batch *batch, struct exp_error *error)
{
    (void)error;
    struct translator *translator = context;
    for (const Heap_packet *packet = batch->packets; packet < batch->packets + batch->count;
         packet++) {
        enum exp_kind kind = exp_flags_kind(packet->flags);
        set_time(translator, packet->time);
        if (packet->type > EXP_HEAP_UNMAP)
            continue;
        if (kind == EXP_KIND_MALLOC && packet->type <= EXP_HEAP_REALLOC)
            native_blocks_take(&translator->blocks, packet);
        else if (kind == EXP_KIND_JAVA || kind == EXP_KIND_POOL)
            translator->other_kinds++;
        else if (!(packet->flags & EXP_FLAG_FAILED))
            native_carriers_take(&translator->carriers, packet);
    }
    return true;
}

static void write_end(struct translator *translator, uint64_t end_time)
{
    const struct exp_process *process = translator->process;
    enum exp_end end = end_time && !process->stop.reason ? process->control.end : EXP_END_UNKNOWN;
    struct mtrace_entry entry = {.tag = MTRACE_STOP};
    if (end == EXP_END_EXIT || end == EXP_END_SIGNAL) {
        entry.tag = MTRACE_EXIT;
        entry.field[MTRACE_STATUS] = process->control.end_status + (end == EXP_END_SIGNAL) * 128;
    }
    set_time(translator, end_time);
    translator->stream.now = MAX(translator->stream.now, SHORTEST_RUN);
    native_stream_put(&translator->stream, &entry);
}

static void add_warnings(const struct translator *translator, struct string_list *warnings)
{
    const struct exp_process *process = translator->process;
    const struct exp_element *event;
    for (size_t position = 0; (event = exp_log_next_event(process, "warning", &position));) {
        if (exp_attribute(event, "text"))
            string_list_add(warnings, exp_attribute(event, "text"));
    }
    if (process->control.lost_events || process->stop.reason)
        string_list_add(warnings, "the recording is incomplete; `analyzer summary` says why");
    if (process->sample_bytes)
        string_list_add(warnings, "the stream holds only the sampled blocks, without weights");
    if (translator->other_kinds)
        string_list_add(warnings, "Java objects and pools are left out");
    if (translator->blocks.huge_count)
        string_list_add(warnings, "there are blocks of 4 GiB or more, which emem miscounts");
}

bool mtrace_export_native(struct mtrace_export *export, struct exp_error *error)
{
    struct native_types *types = native_types_create(export, error);
    if (!types)
        return false;
    struct translator translator = {
        .process = export->process,
        .stream.output = export->output,
        .blocks = {.stream = &translator.stream, .types = types},
        .carriers.stream = &translator.stream,
    };
    write_header(&translator);
    uint64_t end_time;
    bool whole = mtrace_export_packets(export, translate_batch, &translator, &end_time, error);
    native_blocks_finish(&translator.blocks);
    if (whole)
        write_end(&translator, end_time);
    add_warnings(&translator, &export->warnings);
    native_carriers_deinit(&translator.carriers);
    native_types_destroy(types);
    return mtrace_output_flush(export->output, error) && whole;
}
