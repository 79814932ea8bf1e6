/* Why a process is bigger than its heap: a ledger of its resident size, and the places behind it.
 */
#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/caveats.h"
#include "analyzer/replay/replay.h"
#include "analyzer/replay/residency.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum {
    USUAL_PLACES = 5,
    SPARSE = 3,    /* a place pins pages if they take this many times its bytes */
    NOTABLE = 200, /* text leaves out a place below this part of the resident size */
    COMMAND_WIDTH = 50,
};

static const struct {
    const char *key, *title;
} part_names[RESIDENT_PART_COUNT] = {
    [RESIDENT_BLOCKS] = {"live_blocks", "live blocks"},
    [RESIDENT_INHERITED] = {"inherited_blocks", "blocks inherited at its fork"},
    [RESIDENT_EARLIER] =
        {"earlier_blocks",
         "from before the attach: blocks, free space and mappings, not told apart"},
    [RESIDENT_BESIDE_BLOCKS] = {"beside_blocks",
                                "allocator: headers and free space on pages that live blocks pin"},
    [RESIDENT_FREE_PAGES] = {"free_pages", "allocator: free pages that it has not given back"},
    [RESIDENT_MAPPINGS] = {"anonymous_mappings", "anonymous mappings of the program (--kind mmap)"},
    [RESIDENT_STATIC_DATA] = {"static_data", "zero-filled data of binaries"},
    [RESIDENT_FILES] = {"files", "files: code, data and mapped files"},
    [RESIDENT_SHARED] = {"shared", "shared memory"},
    [RESIDENT_STACKS] = {"stacks", "stacks"},
    [RESIDENT_PROFILER] = {"profiler", "the profiler itself"},
    [RESIDENT_REMAINDER] = {"remainder", "not explained"},
};

static void print_inherited(FILE *file, const struct residency *residency)
{
    fprintf(file, "  %s more are in inherited blocks", text_bytes(residency->inherited_bytes).text);
    if (residency->knows_shared)
        fprintf(file, "; %s of that is still shared with its parent or other children",
                text_bytes(residency->still_shared).text);
    fputc('\n', file);
}

static void print_heading(const struct report *report, const struct residency *residency)
{
    const struct model_process *process = &report->found->model->processes[residency->process];
    char *command = text_shortened(process->command, COMMAND_WIDTH);
    char *title = mem_format("Process %u: %s", process->pid, command);
    output_section(report->output, title);
    free(title);
    free(command);
    FILE *file = report->output->file;
    fprintf(file, "  %s resident at %s (%s without the profiler), with %s in live blocks\n",
            text_bytes(exp_memory_resident(&residency->reading)).text,
            text_duration(residency->footprint.time).text,
            text_bytes(residency->footprint.resident).text,
            text_bytes(residency->block_bytes).text);
    if (residency->inherited_bytes)
        print_inherited(file, residency);
    uint64_t absent = residency->block_bytes - residency->parts[RESIDENT_BLOCKS];
    if (absent > residency->block_bytes / NOTABLE)
        fprintf(file, "  %s or more of the live blocks are not resident\n",
                text_bytes(absent).text);
    if (residency->reading.swapped)
        fprintf(file, "  %s more are swapped out\n", text_bytes(residency->reading.swapped).text);
}

static void json_heading(const struct report *report, const struct residency *residency)
{
    struct json *json = &report->output->json;
    const struct model_process *process = &report->found->model->processes[residency->process];
    json_unsigned(json, "pid", process->pid);
    json_real(json, "time", (double)residency->footprint.time / 1e9);
    json_unsigned(json, "resident_bytes", exp_memory_resident(&residency->reading));
    json_unsigned(json, "live_bytes", residency->block_bytes);
    json_unsigned(json, "inherited_bytes", residency->inherited_bytes);
    if (residency->knows_shared)
        json_unsigned(json, "still_shared_bytes", residency->still_shared);
    json_unsigned(json, "swapped_bytes", residency->reading.swapped);
    json_unsigned(json, "highest_resident_bytes", process->highest_resident);
}

static void write_ledger(const struct report *report, const struct residency *residency)
{
    static const struct column columns[] = {{"bytes", "Resident", COLUMN_BYTES},
                                            {"share", "Share", COLUMN_PERCENT},
                                            {"part", "What", COLUMN_TEXT}};
    bool is_text = report->output->format == FORMAT_TEXT;
    struct row rows[RESIDENT_PART_COUNT];
    for (uint32_t i = 0; i < RESIDENT_PART_COUNT; i++)
        rows[i] = (struct row){{.bytes = residency->parts[i]}, i};
    if (is_text) /* the remainder stays last */
        rows_sort(rows, RESIDENT_REMAINDER, METRIC_BYTES);
    struct table *table = table_begin(report->output, "ledger", NULL, columns, COUNT_OF(columns));
    for (const struct row *row = rows; row < rows + RESIDENT_PART_COUNT; row++) {
        if (is_text && !row->figures.bytes && row->index != RESIDENT_REMAINDER)
            continue;
        table_number(table, row->figures.bytes);
        table_real(table,
                   (double)row->figures.bytes / (double)exp_memory_resident(&residency->reading));
        bool is_joined = row->index == RESIDENT_BESIDE_BLOCKS && !residency->knows_pages;
        const char *title =
            is_joined ? "allocator: headers and free space" : part_names[row->index].title;
        if (report->output->format == FORMAT_JSON)
            json_string(&report->output->json, "description", title);
        table_text(table, is_text ? title : part_names[row->index].key);
    }
    table_end(table);
}

enum holder { MAPPINGS, INHERITED, PINNING, HOLDER_COUNT };

static const struct {
    const char *key, *title;
    struct column columns[3];
} holders[HOLDER_COUNT] = {
    [MAPPINGS] = {"mappings",
                  "Anonymous mappings",
                  {{"resident_bytes", "Resident", COLUMN_BYTES},
                   {"live_bytes", "Mapped", COLUMN_BYTES},
                   {"live_blocks", "Mappings", COLUMN_COUNT}}},
    [INHERITED] = {"inherited",
                   "Inherited blocks",
                   {{"inherited_bytes", "Inherited", COLUMN_BYTES},
                    {"live_bytes", NULL, COLUMN_BYTES},
                    {"live_blocks", "Blocks", COLUMN_COUNT}}},
    [PINNING] = {"pinning",
                 "Few survivors that pin many pages",
                 {{"pinned_bytes", "Pinned", COLUMN_BYTES},
                  {"live_bytes", "Live", COLUMN_BYTES},
                  {"live_blocks", "Blocks", COLUMN_COUNT}}},
};

/* Their figures hold the bytes that they are ranked by as `peak_bytes`, and what is live as leaked.
 */
static void add_holders(struct place_table *table, const struct residency *residency,
                        enum holder holder)
{
    enum exp_kind kind = holder == MAPPINGS ? EXP_KIND_MMAP : EXP_KIND_MALLOC;
    for (uint32_t i = 0; i < residency->holding_count; i++) {
        const struct holding *holding =
            holder == INHERITED ? &residency->heritage[i] : &residency->holdings[i];
        uint64_t bytes = holder == INHERITED ? holding->bytes : holding->resident;
        if (table->found->model->sites[i].kind == kind && bytes &&
            (holder != PINNING || bytes / SPARSE >= holding->bytes))
            place_table_add(table, i,
                            &(struct figures){.peak_bytes = bytes,
                                              .leaked_bytes = holding->bytes,
                                              .leaked_blocks = holding->blocks});
    }
}

static void write_holders(const struct report *report, const struct residency *residency,
                          enum holder holder)
{
    bool is_text = report->output->format == FORMAT_TEXT;
    const struct column *own = holders[holder].columns;
    const struct column columns[] = {own[0], own[1], own[2], PLACE_COLUMNS, CULPRIT_COLUMN};
    struct place_table places = {.found = report->found};
    add_holders(&places, residency, holder);
    struct row *rows = places_ranked(&places, METRIC_PEAK_BYTES);
    size_t count = places.count;
    while (count && is_text && report->asked->limit == LIMIT_DEFAULT &&
           rows[count - 1].figures.peak_bytes < residency->footprint.resident / NOTABLE)
        count--;
    size_t shown = count ? report_limit(report, count, USUAL_PLACES) : 0;
    if (count || report->output->format == FORMAT_JSON) {
        struct table *table =
            table_begin(report->output, holders[holder].key, holders[holder].title, columns,
                        COUNT_OF(columns) - !is_text);
        for (size_t i = 0; i < shown; i++) {
            const struct place *place = &places.places[rows[i].index];
            table_number(table, place->figures.peak_bytes);
            table_number(table, place->figures.leaked_bytes);
            table_number(table, place->figures.leaked_blocks);
            table_place(table, &place->frame, true);
            struct culprit culprit = place_culprit(&places, rows[i].index, METRIC_PEAK_BYTES);
            table_culprit(table, &culprit);
        }
        table_end(table);
    }
    if (is_text && shown < count)
        fputs("  ... and more places (--limit 0 shows all)\n", report->output->file);
    free(rows);
    place_table_deinit(&places);
}

struct ledger_state {
    struct residency *residency;
    /* If the first replay has passed over the reading that turned out to tell most. */
    struct findings again;
    struct residency *second;
};

static bool replay_again(struct ledger_state *state, const struct findings *found,
                         struct exp_error *error)
{
    struct reading_name reading = state->residency->choice.best;
    findings_init_like(&state->again, found, found->model->selection);
    state->again.model->ignores_snapshots = true;
    state->second = residency_create_for(state->again.model, reading);
    struct string_list path = {&found->model->experiments[reading.experiment].path, 1};
    return replay_paths(state->again.model, &path, true, error);
}

static bool show_memory(const struct report *whole, void *context, struct exp_error *error)
{
    struct ledger_state *state = context;
    const struct reading_choice *choice = &state->residency->choice;
    if (choice->has_best && !choice->is_best_surveyed && !state->second &&
        !whole->found->model->followed && !replay_again(state, whole->found, error))
        return false;
    bool is_second = state->second && state->second->has_reading;
    const struct residency *residency = is_second ? state->second : state->residency;
    const struct report *report =
        &(struct report){is_second ? &state->again : whole->found, whole->asked, whole->output};
    totals_begin(whole->found, whole->output);
    if (!residency->has_reading) {
        warn_of_missing_readings(report->found->model, false);
        return true;
    }
    if (report->output->format == FORMAT_TEXT)
        print_heading(report, residency);
    else if (report->output->format == FORMAT_JSON)
        json_heading(report, residency);
    write_ledger(report, residency);
    for (enum holder holder = 0; holder < HOLDER_COUNT; holder++)
        write_holders(report, residency, holder);
    if (selection_hides_blocks(report->found->model->selection))
        model_note(whole->found->model, "whole_ledger",
                   "the ledger is of the whole process; filters on blocks narrow only the places");
    return true;
}

static void *prepare_memory(const struct report *report)
{
    struct ledger_state *state = mem_zeroed(1, sizeof *state);
    state->residency = residency_create(report->found->model);
    return state;
}

static void release_memory(void *context)
{
    struct ledger_state *state = context;
    residency_destroy(state->residency);
    if (state->second)
        residency_destroy(state->second);
    findings_deinit(&state->again);
    free(state);
}

ANALYZER_VIEW(memory, .name = "memory", .summary = "why the process is bigger than its heap",
              .needs_history = true, .prepare = prepare_memory, .default_kind = SHOWS_ALL_KINDS,
              .show = show_memory, .release = release_memory);
