#include "analyzer/views/view.h"

#include <string.h>

const struct view *view_find(const char *name)
{
    for (REGISTRY_ENTRIES(analyzer_views, view))
        if (!strcmp((*view)->name, name) || ((*view)->alias && !strcmp((*view)->alias, name)))
            return *view;
    return NULL;
}

void view_prepare(struct chosen_view *chosen, const struct report *report)
{
    if (chosen->view->prepare)
        chosen->state = chosen->view->prepare(report);
}

bool view_show(const struct chosen_view *chosen, const struct report *report,
               struct exp_error *error)
{
    const struct model *model = report->found->model;
    bool lacks_data =
        (chosen->view->needs_events && !model->event_count && model->from_statistics) ||
        (chosen->view->needs_history && !model_has_history(model));
    if (lacks_data)
        totals_begin(report->found, report->output);
    return lacks_data || chosen->view->show(report, chosen->state, error);
}

void view_release(const struct chosen_view *chosen)
{
    if (chosen->state && chosen->view->release)
        chosen->view->release(chosen->state);
}
