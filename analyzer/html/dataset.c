#include "analyzer/html/dataset.h"

#include "analyzer/html/columns.h"
#include "analyzer/html/overview.h"
#include "analyzer/html/place_details.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/lost.h"
#include "experiments/base/buffer.h"

#include <stdlib.h>
#include <zlib.h>

/* What a browser can still go through for each step of a drag. */
enum { MOST_NODES = 160000, MOST_PLACES = 20000, MOST_SOURCE_BYTES = 3000000 };
/* A browser holds the whole text at once, however well it compresses. */
enum { MOST_TEXT_BYTES = 60000000 };
enum { MOST_HALVINGS = 14, COMPRESSION_LEVEL = 3 };

static void add_highest_shares(struct leaf *leaves, size_t count, const struct findings *found)
{
    uint64_t *levels = mem_zeroed(count + 1, sizeof *levels);
    double peak = (double)MAX(found->totals.peak_bytes, 1);
    for (size_t i = 0; i < found->slices->count; i++) {
        const struct slice_changes *changes = &found->slices->items[i].changes;
        for (size_t j = 0; j < changes->count; j++)
            if (changes->items[j].of != OF_ALLOCATIONS)
                levels[changes->items[j].site] += (uint64_t)changes->items[j].amount.bytes;
        for (size_t j = 0; j < changes->count; j++) {
            uint32_t site = changes->items[j].site;
            leaves[site].share = MAX(leaves[site].share, (double)levels[site] / peak);
        }
    }
    free(levels);
}

static struct leaf *site_leaves(struct page *page)
{
    struct findings *found = page->found;
    const struct model *model = found->model;
    while (page->site_count < model->site_count)
        *MEM_APPEND(page->node_of_site, page->site_count) = PATH_ROOT;
    struct leaf *leaves = mem_zeroed(page->site_count + 1, sizeof *leaves);
    for (uint32_t i = 0; i < page->site_count; i++) {
        leaves[i].place = place_of_site(&page->places, i);
        if (leaves[i].place == NO_PLACE)
            continue;
        if (page->node_of_site[i] == PATH_ROOT)
            page->node_of_site[i] = path_tree_add(&page->calls.tree, found, i);
        struct figures figures = model_site_figures(model, &model->sites[i]);
        const struct verdict *verdict = &page->places.places[leaves[i].place].verdict;
        bool grows = verdict->kind == VERDICT_GROWING && verdict->site == i;
        leaves[i].node = page->node_of_site[i];
        leaves[i].share = grows ? 1 : figures_share(&figures, &found->totals);
    }
    add_highest_shares(leaves, page->site_count, found);
    return leaves;
}

static struct leaf *change_leaves(struct page *page)
{
    const struct comparison *comparison = page->comparison;
    struct leaf *leaves = mem_zeroed(comparison->stack_count + 1, sizeof *leaves);
    for (size_t i = 0; i < comparison->stack_count; i++) {
        const struct change *change = &comparison->stacks[i];
        leaves[i] = (struct leaf){
            path_tree_add(&page->calls.tree, change->found, change->site),
            change->place,
            MAX(figures_share(&change->before, &comparison->old->totals),
                figures_share(&change->after, &comparison->new->totals)),
        };
    }
    return leaves;
}

static void write_sites(struct page *page, const struct excerpt *excerpt, struct json *json)
{
    struct findings *found = page->found;
    struct figures *stacks = mem_zeroed(excerpt->stack_count + 1, sizeof *stacks);
    for (size_t i = 0; i < page->site_count; i++) {
        if (excerpt->stack_of_leaf[i] == NO_STACK)
            continue;
        struct figures figures = model_site_figures(found->model, &found->model->sites[i]);
        figures_add(&stacks[excerpt->stack_of_leaf[i]], &figures);
    }
    columns_write_figures(json, "figures", stacks, excerpt->stack_count, &found->totals);
    free(stacks);
    columns_write_functions(excerpt, found, json);
    columns_write_history(excerpt, found->slices, json);
    place_details_write(excerpt, &page->places, page->spreads, json);
    embedded_views_write(&page->views, json);
}

static void write_changes(const struct comparison *comparison, const struct excerpt *excerpt,
                          struct json *json)
{
    struct figures *before = mem_zeroed(excerpt->stack_count + 1, sizeof *before);
    struct figures *after = mem_zeroed(excerpt->stack_count + 1, sizeof *after);
    for (size_t i = 0; i < comparison->stack_count; i++) {
        figures_add(&before[excerpt->stack_of_leaf[i]], &comparison->stacks[i].before);
        figures_add(&after[excerpt->stack_of_leaf[i]], &comparison->stacks[i].after);
    }
    struct figures known = {.has_classes = comparison_has_classes(comparison)};
    columns_write_figures(json, "figures_before", before, excerpt->stack_count, &known);
    columns_write_figures(json, "figures", after, excerpt->stack_count, &known);
    free(before);
    free(after);
    place_details_write_changes(excerpt, comparison, json);
    json_figures_member(json, "totals_before", &comparison->old->totals);
    json_bool(json, "knows_peaks", comparison_has_peaks(comparison));
}

/* Room goes to the places first, then to the user's frames, then to libraries'. */
static void write_sources(struct page *page, const struct excerpt *excerpt, size_t most_bytes,
                          struct json *json)
{
    for (size_t i = 0; i < excerpt->place_count && excerpt->places[i] != NO_PLACE; i++) {
        struct page_frame frame =
            page->comparison ? changed_place_frame(page->comparison, excerpt->places[i])
                             : (struct page_frame){page->places.places[excerpt->places[i]].frame,
                                                   page->found, NO_FUNCTION};
        if (frame.found == page->found)
            page_sources_want(&page->sources, &frame, most_bytes);
    }
    for (int wants_own = true; wants_own >= 0; wants_own--) {
        for (size_t i = 0; i < excerpt->frame_count; i++) {
            const struct page_frame *frame = &excerpt->all_frames->items[excerpt->frames[i]];
            if (frame->source.line && frame->found == page->found &&
                (own_code_of(&frame->found->outline.own, &frame->source) == OWN) == wants_own)
                page_sources_want(&page->sources, frame, most_bytes);
        }
    }
    page_sources_write(&page->sources, json);
}

static void write_all(struct page *page, const struct leaf *leaves, unsigned halvings, FILE *file)
{
    const struct comparison *comparison = page->comparison;
    struct excerpt excerpt =
        excerpt_make(&page->calls, leaves, comparison ? comparison->stack_count : page->site_count,
                     comparison ? comparison->place_count : page->places.count,
                     (struct excerpt_limits){MOST_NODES >> halvings, MOST_PLACES >> halvings});
    struct json json = {.file = file};
    json_begin_object(&json, NULL);
    columns_write_excerpt(&excerpt, &json);
    if (comparison)
        write_changes(comparison, &excerpt, &json);
    else
        write_sites(page, &excerpt, &json);
    write_sources(page, &excerpt, page->options.has_source ? MOST_SOURCE_BYTES >> halvings : 0,
                  &json);
    overview_write(page, &json);
    json_end_object(&json);
    excerpt_deinit(&excerpt);
}

static struct dataset compressed(const struct buffer *text)
{
    uLongf size = compressBound(text->size);
    uint8_t *bytes = mem_zeroed(size, 1);
    if (compress2(bytes, &size, (const Bytef *)text->data, text->size, COMPRESSION_LEVEL) != Z_OK)
        mem_exhausted();
    return (struct dataset){bytes, size};
}

static void note_names(struct page *page)
{
    struct row *rows = places_ranked(&page->places, findings_usual_metric(page->found));
    if (page->places.count)
        note_if_nameless(page->found->model, &page->places.places[rows[0].index].frame);
    free(rows);
    warn_of_symbols(page->found->model);
}

struct dataset dataset_make(struct page *page, size_t most_bytes)
{
    struct slices *slices = page->found->slices;
    if (!page->comparison)
        place_table_update(&page->places);
    struct leaf *leaves = page->comparison ? change_leaves(page) : site_leaves(page);
    note_names(page);
    note_hidden_losses(page->found);
    struct dataset dataset = {0};
    /* Fewer moments cost the reader less than fewer stacks, so they go first. */
    for (unsigned halvings = 0, tries = 0; !dataset.bytes; tries++) {
        struct buffer text;
        write_all(page, leaves, halvings, buffer_open(&text));
        buffer_close(&text);
        bool is_last = halvings == MOST_HALVINGS;
        if (text.size <= MOST_TEXT_BYTES || is_last)
            dataset = compressed(&text);
        free(text.data);
        if (is_last || (dataset.bytes && dataset.size <= most_bytes))
            break;
        free(dataset.bytes);
        dataset.bytes = NULL;
        bool has_fewer_moments = slices && slices->count && slices_coarsen(slices);
        if (has_fewer_moments)
            slices_finish(slices);
        halvings += !has_fewer_moments || tries > 0;
    }
    free(leaves);
    return dataset;
}
