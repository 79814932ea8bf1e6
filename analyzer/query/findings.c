#include "analyzer/query/findings.h"

#include "analyzer/query/caveats.h"

void findings_init(struct findings *found, const struct place_rules *rules)
{
    *found = (struct findings){.model = model_create()};
    outline_init(&found->outline, &found->model->tree, rules);
}

void findings_init_like(struct findings *found, const struct findings *first,
                        const struct selection *selection)
{
    findings_init(found, first->outline.rules);
    found->kind = first->kind;
    call_tree_borrow_symbolizer(&found->model->tree, &first->model->tree);
    model_select(found->model, selection);
}

void findings_deinit(struct findings *found)
{
    ages_destroy(found->ages);
    slices_destroy(found->slices);
    timeline_destroy(found->timeline);
    outline_deinit(&found->outline);
    if (found->model)
        model_destroy(found->model);
}

void findings_settle(struct findings *found)
{
    if (found->slices)
        slices_finish(found->slices);
    found->totals = model_totals(found->model, found->kind);
    warn_of_kind(found->model, found->kind);
}

struct row *site_rows(const struct findings *found, size_t *count)
{
    const struct model *model = found->model;
    struct row *rows = mem_zeroed(model->site_count, sizeof *rows);
    *count = 0;
    for (uint32_t i = 0; i < model->site_count; i++)
        if (findings_have_site(found, i))
            rows[(*count)++] = (struct row){model_site_figures(model, &model->sites[i]), i};
    return rows;
}

bool findings_saw_end(const struct findings *found)
{
    const struct model *model = found->model;
    return !model->stopped && !model->running && !model->selection->at && !model_is_cut(model);
}

bool findings_end_at_detach(const struct findings *found)
{
    enum attachment attachment = model_attachment(found->model);
    return (attachment == ATTACHMENT_DETACHED || attachment == ATTACHMENT_TIMED) &&
           !found->model->selection->at && !model_is_cut(found->model);
}

struct leakers leaking_processes(const struct findings *found)
{
    const struct model *model = found->model;
    struct id_map seen = {0};
    struct leakers leakers = {0};
    for (size_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        if (thread->kind != found->kind || !model_thread_figures(model, thread).leaked_blocks ||
            id_map_get(&seen, thread->process))
            continue;
        id_map_put(&seen, thread->process, true);
        leakers.all++;
        leakers.passing += model->has_unfinished ? !model->processes[thread->process].is_unfinished
                                                 : model_is_helper(model, thread->process);
    }
    id_map_clear(&seen);
    return leakers;
}

struct figures launchers_figures(const struct findings *found)
{
    const struct model *model = found->model;
    struct figures sum = {0};
    for (size_t i = 0; model->launcher_count && i < model->site_count; i++) {
        if (findings_have_site(found, i) && site_is_launchers(model, &model->sites[i])) {
            struct figures figures = model_site_figures(model, &model->sites[i]);
            figures_add(&sum, &figures);
        }
    }
    return sum;
}

uint64_t other_peak(const struct findings *found, enum exp_kind kind)
{
    /* Carriers hold the blocks, so they are no other memory. */
    if (kind == found->kind || kind == EXP_KIND_CARRIER)
        return 0;
    return model_totals(found->model, kind).peak_bytes;
}
