#include "analyzer/export/massif.h"

#include "analyzer/output/text.h"
#include "analyzer/views/frames.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Massif's own defaults, and a depth at which ms_print does not yet warn of deep recursion. */
enum { DETAILED_EVERY = 10, THRESHOLD_PERCENT = 1, DEEPEST = 96 };

/* A site's bytes, on their way from its place out to `main`. */
struct share {
    struct frame_walk walk;
    struct source_frame frame; /* its label is NULL once the stack has ended */
    uint64_t bytes;
};

/* Shares that have all frames so far in common. */
struct branch {
    struct share *shares;
    size_t count;
    uint64_t bytes;
};

struct writer {
    struct report *report;
    FILE *file;
    uint64_t *bytes; /* by site */
    uint64_t threshold;
    size_t snapshot_count;
};

/* To ms_print, `#` starts a comment. */
static void write_text(FILE *file, const char *text)
{
    char *escaped = text_escaped(text, "#");
    fputs(escaped, file);
    free(escaped);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : !a || !b ? !b - !a : strcmp(a, b);
}

static int compare_frames(const void *left, const void *right)
{
    const struct source_frame *a = &((const struct share *)left)->frame;
    const struct source_frame *b = &((const struct share *)right)->frame;
    int order = compare_texts(a->label, b->label);
    order = order ? order : compare_texts(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return compare_frames(a->shares, b->shares);
}

/* Moves each share one frame outward, and groups them by that frame, largest first. */
static struct branch *split(struct branch branch, size_t *count)
{
    bool any_caller = false;
    for (struct share *share = branch.shares; share < branch.shares + branch.count; share++) {
        bool in_main = share->frame.label && strcmp(share->frame.label, "main") == 0;
        if (in_main || !frame_walk_next(&share->walk, &share->frame))
            *share = (struct share){.walk = {.stack = STACK_EMPTY}, .bytes = share->bytes};
        any_caller |= share->frame.label != NULL;
    }
    *count = 0;
    if (!any_caller)
        return NULL;
    qsort(branch.shares, branch.count, sizeof *branch.shares, compare_frames);
    struct branch *parts = NULL, *part = NULL;
    for (struct share *share = branch.shares; share < branch.shares + branch.count; share++) {
        if (!part || compare_frames(part->shares, share) != 0) {
            part = MEM_APPEND(parts, *count);
            part->shares = share;
        }
        part->count++;
        part->bytes += share->bytes;
    }
    if (parts)
        qsort(parts, *count, sizeof *parts, compare_branches);
    return parts;
}

static void write_frame(FILE *file, const struct source_frame *frame)
{
    fprintf(file, "0x%" PRIX64 ": ", frame->offset);
    write_text(file, frame->label ? frame->label : "[no caller]");
    char *location = frame_location(frame, false);
    if (*location) {
        fputs(frame->file ? " (" : " (in ", file);
        write_text(file, location);
        fputc(')', file);
    }
    free(location);
}

static void write_branch(const struct writer *writer, struct branch branch, int depth)
{
    FILE *file = writer->file;
    struct source_frame frame = depth ? branch.shares->frame : (struct source_frame){0};
    size_t count = 0, shown = 0;
    struct branch *parts = depth < DEEPEST ? split(branch, &count) : NULL;
    uint64_t rest = branch.bytes;
    for (; shown < count && parts[shown].bytes >= writer->threshold; shown++)
        rest -= parts[shown].bytes;

    fprintf(file, "%*sn%zu: %" PRIu64 " ", depth, "", shown + (shown < count), branch.bytes);
    if (depth)
        write_frame(file, &frame);
    else
        fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", file);
    fputc('\n', file);
    for (size_t i = 0; i < shown; i++)
        write_branch(writer, parts[i], depth + 1);
    if (shown < count)
        fprintf(file, "%*sn0: %" PRIu64 " in %zu place%s below massif's threshold (%d.00%%)\n",
                depth + 1, "", rest, count - shown, count - shown == 1 ? "," : "s, all",
                THRESHOLD_PERCENT);
    free(parts);
}

static void write_tree(struct writer *writer, const uint64_t *bytes)
{
    const struct model *model = writer->report->model;
    struct branch all = {0};
    for (size_t i = 0; i < model->site_count; i++) {
        if (bytes[i])
            *MEM_APPEND(all.shares, all.count) =
                (struct share){.walk = place_walk(&writer->report->folding, model->sites[i].stack),
                               .bytes = bytes[i]};
        all.bytes += bytes[i];
    }
    writer->threshold = all.bytes / 100 * THRESHOLD_PERCENT;
    write_branch(writer, all, 0);
    free(all.shares);
}

static void write_heading(struct writer *writer, uint64_t time, uint64_t bytes, const char *tree)
{
    fprintf(writer->file,
            "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            writer->snapshot_count++, time / 1000000, bytes, tree);
}

static void write_peak(struct writer *writer, uint64_t time)
{
    uint64_t *bytes = mem_zeroed(writer->report->model->site_count + 1, sizeof *bytes);
    size_t count;
    struct row *rows = report_site_rows(writer->report, &count);
    for (size_t i = 0; i < count; i++)
        bytes[rows[i].index] = rows[i].figures.peak_bytes;
    write_heading(writer, time, writer->report->totals.peak_bytes, "peak");
    write_tree(writer, bytes);
    free(rows);
    free(bytes);
}

bool massif_check(const struct profile *profile, struct exp_error *error)
{
    const struct model *model = profile->report->model;
    if (model->experiment_count > 1)
        return exp_fail(error,
                        "massif holds one history, and these are %zu; export one "
                        "experiment, or choose a rank with --rank",
                        model->experiment_count);
    return !profile->from_statistics ||
           exp_fail(error, "%s has only live statistics (-H off), which keep no history",
                    model->experiments[0].path);
}

void massif_write(struct profile *profile, FILE *file)
{
    const struct model *model = profile->report->model;
    const struct snapshots *snapshots = &profile->snapshots;
    struct writer writer = {.report = profile->report,
                            .file = file,
                            .bytes = mem_zeroed(model->site_count + 1, sizeof *writer.bytes)};
    fprintf(file, "desc: --kind %s\ncmd: ", kind_names[profile->report->kind]);
    write_text(file, model->process_count && model->processes[0].command[0]
                         ? model->processes[0].command
                         : model->experiments[0].path);
    fputs("\ntime_unit: ms\n", file);
    write_heading(&writer, 0, 0, "empty");

    uint64_t peak_time = model->experiments[0].levels[profile->report->kind].peak_time;
    bool peak_is_due = profile->report->totals.peak_bytes != 0;
    for (size_t i = 0; i < snapshots->count; i++) {
        const struct snapshot *snapshot = &snapshots->items[i];
        bool is_last = i + 1 == snapshots->count;
        if (peak_is_due && (peak_time <= snapshot->time || is_last)) {
            write_peak(&writer, peak_time);
            peak_is_due = false;
        }
        for (size_t j = 0; j < snapshot->changes.count; j++)
            writer.bytes[snapshot->changes.items[j].index] += snapshot->changes.items[j].bytes;
        bool detailed = snapshot->level && (is_last || (i + 1) % DETAILED_EVERY == 0);
        write_heading(&writer, snapshot->time, snapshot->level, detailed ? "detailed" : "empty");
        if (detailed)
            write_tree(&writer, writer.bytes);
    }
    free(writer.bytes);
}
