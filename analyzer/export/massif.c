#include "analyzer/export/massif.h"

#include "analyzer/model/change_sums.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/path_tree.h"

#include <inttypes.h>
#include <stdlib.h>

/* Massif's own defaults, and a depth at which ms_print does not yet warn of deep recursion. */
enum { DETAILED_EVERY = 10, THRESHOLD_PERCENT = 1, DEEPEST = 96 };
enum { MOST_SNAPSHOTS = 256 };

struct writer {
    struct findings *found;
    FILE *file;
    size_t slice_count;
};

/* The heap at one time, from the places out to `main`. */
struct heap {
    struct path_tree paths;
    struct branch *branches;
    uint64_t threshold;
};

/* To ms_print, `#` starts a comment. */
static void write_text(FILE *file, const char *text)
{
    char *escaped = text_escaped(text, "#");
    fputs(escaped, file);
    free(escaped);
}

static void write_frame(FILE *file, const struct source_frame *frame)
{
    fprintf(file, "0x%" PRIX64 ": ", frame->offset);
    write_text(file, frame->label);
    char *location = frame_location(frame, false);
    if (*location) {
        fputs(frame->file ? " (" : " (in ", file);
        write_text(file, location);
        fputc(')', file);
    }
    free(location);
}

static void write_branch(const struct writer *writer, const struct heap *heap, uint32_t node,
                         int depth)
{
    FILE *file = writer->file;
    const struct branch *branches = heap->branches;
    uint32_t first = depth < DEEPEST ? branches[node].first_child : PATH_ROOT;
    size_t shown = 0, small = 0;
    uint64_t small_bytes = 0, uncalled = first ? branches[node].value : 0;
    for (uint32_t child = first; child; child = branches[child].next_sibling) {
        bool is_small = branches[child].value < heap->threshold;
        *(is_small ? &small : &shown) += 1;
        small_bytes += is_small ? branches[child].value : 0;
        uncalled -= branches[child].value;
    }
    fprintf(file, "%*sn%zu: %" PRIu64 " ", depth, "", shown + !!uncalled + !!small,
            branches[node].value);
    if (depth)
        write_frame(file, &writer->found->outline.lines[heap->paths.nodes[node].line].frame);
    else
        fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", file);
    fputc('\n', file);
    for (uint32_t child = first; shown--; child = branches[child].next_sibling)
        write_branch(writer, heap, child, depth + 1);
    if (uncalled)
        fprintf(file, "%*sn0: %" PRIu64 " 0x0: [no caller]\n", depth + 1, "", uncalled);
    if (small)
        fprintf(file, "%*sn0: %" PRIu64 " in %zu place%s below massif's threshold (%d.00%%)\n",
                depth + 1, "", small_bytes, small, small == 1 ? "," : "s, all", THRESHOLD_PERCENT);
}

/* `bytes` is by site. */
static void write_tree(const struct writer *writer, const uint64_t *bytes)
{
    struct heap heap = {.paths = {.grain = BY_LINE, .from_places = true}};
    struct change_sums sums = {0};
    for (uint32_t i = 0; i < writer->found->model->site_count; i++)
        if (bytes[i])
            change_sums_add(&sums, path_tree_add(&heap.paths, writer->found, i), bytes[i]);
    heap.branches = mem_zeroed(path_tree_size(&heap.paths), sizeof *heap.branches);
    for (size_t i = 0; i < sums.changes.count; i++)
        heap.branches[sums.changes.items[i].index].value = sums.changes.items[i].bytes;
    uint32_t *order = branches_weigh(&heap.paths, heap.branches);
    branches_link(&heap.paths, heap.branches, order, heap.paths.count - 1);
    heap.threshold = heap.branches[PATH_ROOT].value / 100 * THRESHOLD_PERCENT;
    write_branch(writer, &heap, PATH_ROOT, 0);
    free(order);
    free(heap.branches);
    path_tree_deinit(&heap.paths);
    change_sums_deinit(&sums);
}

static void write_heading(struct writer *writer, uint64_t time, uint64_t bytes, const char *tree)
{
    fprintf(writer->file,
            "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            writer->slice_count++, time / 1000000, bytes, tree);
}

static void write_peak(struct writer *writer, uint64_t time)
{
    uint64_t *bytes = mem_zeroed(writer->found->model->site_count + 1, sizeof *bytes);
    size_t count;
    struct row *rows = site_rows(writer->found, &count);
    for (size_t i = 0; i < count; i++)
        bytes[rows[i].index] = rows[i].figures.peak_bytes;
    write_heading(writer, time, writer->found->totals.peak_bytes, "peak");
    write_tree(writer, bytes);
    free(rows);
    free(bytes);
}

void massif_prepare(struct findings *found)
{
    found->slices = slices_create(found->model, found->kind, MOST_SNAPSHOTS, NULL);
}

bool massif_check(const struct report *report, struct exp_error *error)
{
    const struct model *model = report->found->model;
    if (model->experiment_count > 1)
        return exp_fail(error,
                        "massif holds one history, and these are %zu; export one "
                        "experiment, or choose a rank with --rank",
                        model->experiment_count);
    return model_has_history(model) ||
           exp_fail(error, "%s has only live statistics (-H off), with no history",
                    model->experiments[0].path);
}

void massif_write(const struct report *report)
{
    FILE *file = report->output->file;
    const struct model *model = report->found->model;
    const struct slices *slices = report->found->slices;
    struct writer writer = {.found = report->found, .file = file};
    uint64_t *bytes = mem_zeroed(model->site_count + 1, sizeof *bytes);
    fprintf(file, "desc: --kind %s\ncmd: ", kind_names[report->found->kind]);
    write_text(file, model->process_count && model->processes[0].command[0]
                         ? model->processes[0].command
                         : model->experiments[0].path);
    fputs("\ntime_unit: ms\n", file);
    write_heading(&writer, 0, 0, "empty");

    uint64_t peak_time = model->experiments[0].levels[report->found->kind].peak_time;
    bool peak_is_due = report->found->totals.peak_bytes && !model->from_statistics;
    for (size_t i = 0, written = 0; i < slices->count; i++) {
        const struct slice *slice = &slices->items[i];
        bool is_last = i + 1 == slices->count;
        if (peak_is_due && (peak_time <= slice->time || is_last)) {
            write_peak(&writer, peak_time);
            peak_is_due = false;
        }
        for (size_t j = 0; j < slice->changes.count; j++)
            bytes[slice->changes.items[j].site] += (uint64_t)slice->changes.items[j].amount.bytes;
        if (!slice->is_even && !is_last)
            continue;
        bool detailed = (++written % DETAILED_EVERY == 0 || is_last) && slice->level;
        write_heading(&writer, slice->time, slice->level, detailed ? "detailed" : "empty");
        if (detailed)
            write_tree(&writer, bytes);
    }
    free(bytes);
}
