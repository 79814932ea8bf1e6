/* Per allocator, the bytes in its blocks against the bytes in the carriers that hold them. */
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct holding {
    struct account account;
    uint64_t highest;
};

struct allocator {
    const char *name;
    struct holding blocks, carriers;
};

struct allocators {
    struct model *model;
    struct string_set names;
    struct allocator *items; /* numbered like the names */
    size_t count;
    struct id_map by_site; /* an allocator's number, plus 1 */
    uint64_t block_bytes, peak_bytes;
    uint64_t epoch; /* of the blocks' peak; carriers are taken at the same instant */
};

/* A native process has one allocator, whose carrier is the heap segment. */
static const char *allocator_name(const struct call_tree *tree, uint32_t stack)
{
    for (; stack != STACK_EMPTY; stack = tree->nodes[stack].caller) {
        const struct frame *frame = stack_frame(tree, stack);
        if (frame_has_role(frame, "allocator"))
            return frame->name;
        if (!frame_has_role(frame, "block_type"))
            return "malloc";
    }
    return "(unknown)";
}

static struct allocator *allocator_of(struct allocators *view, const struct model_event *event)
{
    uint64_t known = id_map_get(&view->by_site, event->site);
    if (known)
        return &view->items[known - 1];
    size_t number = string_set_add(&view->names, allocator_name(&view->model->tree, event->stack));
    if (number == view->count)
        MEM_APPEND(view->items, view->count)->name = view->names.list.items[number];
    id_map_put(&view->by_site, event->site, number + 1);
    return &view->items[number];
}

static void note_change(void *context, const struct model_event *event)
{
    struct allocators *view = context;
    bool is_block = event->kind == EXP_KIND_MALLOC;
    if (!is_block && event->kind != EXP_KIND_CARRIER)
        return;
    struct allocator *allocator = allocator_of(view, event);
    struct holding *holding = is_block ? &allocator->blocks : &allocator->carriers;
    account_change(&holding->account, view->epoch, event->amount);
    holding->highest = MAX(holding->highest, (uint64_t)holding->account.live.bytes);
    if (event->change == CHANGE_LEAKED)
        amount_add(&holding->account.leaked, amount_negated(event->amount));
    if (is_block && (view->block_bytes += event->amount.bytes) > view->peak_bytes) {
        view->peak_bytes = view->block_bytes;
        view->epoch++;
    }
}

static void *prepare(const struct report *report)
{
    struct allocators *view = mem_zeroed(1, sizeof *view);
    view->model = report->found->model;
    model_listen(report->found->model,
                 (struct model_listener){.changed = note_change, .context = view});
    return view;
}

static int largest_first(const void *left_item, const void *right_item)
{
    const struct allocator *left = left_item, *right = right_item;
    if (left->blocks.highest != right->blocks.highest)
        return left->blocks.highest > right->blocks.highest ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void add_pair(struct table *table, const struct allocator *allocator, uint64_t block_bytes,
                     uint64_t carrier_bytes)
{
    table_number(table, block_bytes);
    if (allocator->carriers.highest)
        table_number(table, carrier_bytes);
    else
        table_text(table, NULL);
}

static void add_row(struct table *table, const struct allocator *allocator, uint64_t epoch)
{
    struct figures blocks =
        account_figures(&allocator->blocks.account, &(struct classes){0}, epoch);
    struct figures carriers =
        account_figures(&allocator->carriers.account, &(struct classes){0}, epoch);
    table_text(table, allocator->name);
    add_pair(table, allocator, blocks.peak_bytes, carriers.peak_bytes);
    if (carriers.peak_bytes)
        table_real(table, (double)blocks.peak_bytes / (double)carriers.peak_bytes);
    else
        table_text(table, NULL);
    add_pair(table, allocator, allocator->blocks.highest, allocator->carriers.highest);
    add_pair(table, allocator, blocks.leaked_bytes, carriers.leaked_bytes);
}

static void warn_of_carriers(const struct allocators *view)
{
    for (size_t i = 0; i < view->count; i++) {
        if (view->items[i].carriers.highest && strcmp(view->items[i].name, "sys_alloc") == 0)
            model_warn(view->model, "brk_carrier", false,
                       "the carrier of sys_alloc is the VM's brk heap: it contains other carriers, "
                       "and its size does not measure memory use");
    }
    if (view->model->ledgers[EXP_KIND_CARRIER].doubly_allocated)
        model_warn(view->model, "segment_cache", false,
                   "carriers in the VM's segment cache count as their last user's; start the VM "
                   "with +MMmcs 0 for exact figures");
}

static bool show(const struct report *report, void *state, struct exp_error *error)
{
    static const struct column columns[] = {
        {"allocator", "Allocator", COLUMN_TEXT},
        {"peak_block_bytes", "At peak", COLUMN_BYTES},
        {"peak_carrier_bytes", "Carriers", COLUMN_BYTES},
        {"peak_use", "Used", COLUMN_PERCENT},
        {"highest_block_bytes", "Highest", COLUMN_BYTES},
        {"highest_carrier_bytes", "Carriers", COLUMN_BYTES},
        {"final_block_bytes", "At end", COLUMN_BYTES},
        {"final_carrier_bytes", "Carriers", COLUMN_BYTES},
    };
    if (report->found->model->experiment_count > 1)
        return exp_fail(error, "the view allocators takes one experiment at a time");
    struct allocators *view = state;
    if (view->count)
        qsort(view->items, view->count, sizeof *view->items, largest_first);
    struct table *table =
        table_begin(report->output, "allocators", "Bytes in blocks, each beside those in carriers",
                    columns, COUNT_OF(columns));
    size_t shown = report_limit(report, view->count, 0);
    for (size_t i = 0; i < shown; i++)
        add_row(table, &view->items[i], view->epoch);
    table_end(table);
    report_omitted(report, view->count - shown, "allocator", "allocators");
    warn_of_carriers(view);
    return true;
}

static void release(void *state)
{
    struct allocators *view = state;
    string_set_clear(&view->names);
    id_map_clear(&view->by_site);
    free(view->items);
    free(view);
}

ANALYZER_VIEW(allocators, .name = "allocators",
              .summary = "per allocator, bytes in blocks against bytes in carriers",
              .prepare = prepare, .default_kind = SHOWS_ALL_KINDS, .show = show,
              .release = release);
