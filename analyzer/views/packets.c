/* The packets as they were recorded: the one view that looks past the model. */
#include "analyzer/replay/warnings.h"
#include "analyzer/views/view.h"
#include "experiments/format/layout.h"
#include "experiments/read/cursor.h"
#include "experiments/read/packet_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void add_flags(struct table *table, uint32_t flags)
{
    static const struct {
        uint32_t flag;
        const char *name;
    } names[] = {
        {EXP_FLAG_PAIRED, " paired"},
        {EXP_FLAG_FILE_BACKED, " file_backed"},
        {EXP_FLAG_SAMPLED, " sampled"},
        {EXP_FLAG_FAILED, " failed"},
        {EXP_FLAG_RELEASE_ONLY, " release_only"},
    };
    char text[64] = "", *end = text;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (flags & names[i].flag)
            end = stpcpy(end, names[i].name);
    table_text(table, text + (end > text));
}

static void add_heap_packet(struct table *table, const struct exp_process *process,
                            const Heap_packet *packet)
{
    static const char *const operations[] = {"alloc", "free",       "realloc", "map",
                                             "unmap", "generation", "foreign"};
    enum exp_kind kind = exp_flags_kind(packet->flags);
    uint64_t start = process->experiment->processes[0]->run_time;
    table_number(table, packet->time - MIN(start, packet->time));
    table_number(table, process->pid);
    table_number(table, packet->thread);
    table_text(table, kind < EXP_KIND_COUNT ? kind_names[kind] : NULL);
    table_text(table, packet->type < COUNT_OF(operations) ? operations[packet->type] : NULL);
    table_text(table, entry_point_name(exp_flags_entry(packet->flags)));
    table_number(table, packet->size);
    table_number(table, packet->address);
    table_number(table, packet->old_address);
    table_number(table, packet->stack);
    add_flags(table, packet->flags);
}

static bool add_heap_packets(struct table *table, struct experiment *experiment, size_t *room,
                             struct exp_error *error)
{
    struct exp_cursor *cursor = exp_cursor_create(experiment, NULL);
    enum exp_step step = EXP_STEP_PACKETS;
    for (struct exp_batch batch; *room && step < EXP_STEP_CAUGHT_UP;) {
        step = exp_cursor_next(cursor, &batch, error);
        for (size_t i = 0; step == EXP_STEP_PACKETS && i < batch.count && *room; i++, --*room)
            add_heap_packet(table, batch.process, &batch.packets[i]);
    }
    exp_cursor_destroy(cursor);
    return step != EXP_STEP_ERROR;
}

static void add_field(struct table *table, const struct exp_field *field,
                      const struct exp_raw_packet *packet)
{
    union {
        uint64_t bits;
        double real;
    } value;
    if (field->type == EXP_FIELD_STRING && field->offset < packet->size) {
        char *text = mem_substring((const char *)packet->bytes + field->offset,
                                   packet->size - field->offset);
        table_text(table, text);
        free(text);
    } else if (!exp_field_read(field, packet->bytes, packet->size, &value.bits)) {
        table_text(table, NULL);
    } else if (field->type == EXP_FIELD_DOUBLE) {
        table_real(table, value.real);
    } else if (field->type == EXP_FIELD_INT32 || field->type == EXP_FIELD_INT64) {
        table_signed(table,
                     field->type == EXP_FIELD_INT32 ? (int32_t)value.bits : (int64_t)value.bits);
    } else {
        table_number(table, value.bits);
    }
}

static void show_layout(const struct report *report, struct exp_process *process,
                        const struct exp_data_file *profile, const struct exp_layout *layout)
{
    struct column *columns = mem_zeroed(layout->field_count, sizeof *columns);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct exp_field *field = &layout->fields[i];
        columns[i] = (struct column){field->name, field->name,
                                     field->type == EXP_FIELD_STRING ? COLUMN_TEXT : COLUMN_NUMBER};
    }
    struct json *json = &report->output->json;
    if (report->output->format == FORMAT_JSON) {
        json_begin_object(json, NULL);
        json_string(json, "name", profile->name);
        json_unsigned(json, "packet_type", layout->packet_type);
        json_unsigned(json, "pid", process->pid);
    }
    char *title = mem_format("%s, packet type %u, of process %u", profile->name,
                             layout->packet_type, process->pid);
    struct table *table =
        table_begin(report->output, "packets", title, columns, layout->field_count);
    struct exp_packet_file file;
    exp_packet_file_open(&file, process, profile->name);
    size_t room = report_limit(report, SIZE_MAX, 0);
    for (struct exp_raw_packet packet; room && exp_packet_file_next(&file, &packet);) {
        if (exp_find_layout(profile, packet.type) != layout)
            continue;
        room--;
        for (size_t i = 0; i < layout->field_count; i++)
            add_field(table, &layout->fields[i], &packet);
    }
    exp_packet_file_close(&file);
    table_end(table);
    if (report->output->format == FORMAT_JSON)
        json_end_object(json);
    free(title);
    free(columns);
}

static void show_modules(const struct report *report, struct exp_process *process)
{
    for (size_t i = 0; i < process->data_file_count; i++) {
        const struct exp_data_file *profile = &process->data_files[i];
        if (!profile->name || strcmp(profile->name, EXP_HEAP_FILE) == 0)
            continue;
        for (size_t j = 0; j < profile->layout_count; j++)
            if (profile->layouts[j].field_count)
                show_layout(report, process, profile, &profile->layouts[j]);
    }
}

/* Into `table`, or without one the other modules' packets, each kind in a table of its own. */
static bool show_experiments(const struct report *report, struct table *table,
                             struct exp_error *error)
{
    struct model *model = report->found->model;
    size_t room = report_limit(report, SIZE_MAX, 0);
    bool shown = true;
    for (size_t i = 0; shown && i < model->experiment_count; i++) {
        struct experiment *experiment = exp_open(model->experiments[i].path, error);
        if (!experiment)
            return false;
        if (table)
            shown = add_heap_packets(table, experiment, &room, error);
        for (size_t j = 0; !table && j < experiment->process_count; j++)
            show_modules(report, experiment->processes[j]);
        warn_of_damage(model, experiment);
        exp_close(experiment);
    }
    return shown;
}

static bool show_packets(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    static const struct column columns[] = {
        {"time", "Time", COLUMN_DURATION},
        {"pid", "Process", COLUMN_NUMBER},
        {"thread", "Thread", COLUMN_NUMBER},
        {"kind", "Kind", COLUMN_TEXT},
        {"operation", "Operation", COLUMN_TEXT},
        {"function", "Entry point", COLUMN_TEXT},
        {"size", "Size", COLUMN_NUMBER},
        {"address", "Address", COLUMN_ADDRESS},
        {"old_address", "Old address", COLUMN_ADDRESS},
        {"stack", "Stack", COLUMN_NUMBER},
        {"flags", "Flags", COLUMN_TEXT},
    };
    struct table *table = table_begin(report->output, "packets", NULL, columns, COUNT_OF(columns));
    bool shown = show_experiments(report, table, error);
    table_end(table);
    if (report->output->format == FORMAT_JSON)
        json_begin_array(&report->output->json, "modules");
    shown = shown && show_experiments(report, NULL, error);
    if (report->output->format == FORMAT_JSON)
        json_end_array(&report->output->json);
    return shown;
}

ANALYZER_VIEW(packets, .name = "packets",
              .summary = "every recorded packet, also those of other modules", .skips_replay = true,
              .show = show_packets);
