#include "analyzer/html/part.h"

#include <stdlib.h>

static void narrow(struct page_part *part, const struct model *whole)
{
    const struct page_scope *scope = &part->scope;
    if (scope->type == ONE_EXPERIMENT) {
        string_list_add(&part->replaced, whole->experiments[scope->number].path);
        part->paths = part->replaced;
        return;
    }
    *MEM_APPEND(part->replaced.items, part->replaced.count) = mem_format("%u", scope->number);
    if (scope->type == ONE_PROCESS) {
        part->selection.processes = part->replaced;
        return;
    }
    part->selection.threads = part->replaced;
    part->selection.thread_ids = (struct id_map){0};
    id_map_put(&part->selection.thread_ids, scope->number, true);
}

struct page_part *page_part_create(const struct page *whole, enum exp_kind kind,
                                   const struct page_scope *scope)
{
    const struct model *model = whole->found->model;
    struct page_part *part = mem_zeroed(1, sizeof *part);
    part->selection = *model->selection;
    part->selection.kind = kind;
    part->selection.takes_usual_kind = false;
    part->paths = *whole->options.paths;
    if (scope) {
        part->scope = *scope;
        narrow(part, model);
    }
    findings_init_like(&part->found, whole->found, &part->selection);
    part->found.kind = kind;
    struct page_options options = whole->options;
    options.paths = &part->paths;
    page_init(&part->page, &part->found, options);
    part->page.whole = whole;
    return part;
}

void page_part_destroy(struct page_part *part)
{
    page_deinit(&part->page);
    findings_deinit(&part->found);
    if (part->scope.type == ONE_THREAD)
        id_map_clear(&part->selection.thread_ids);
    string_list_clear(&part->replaced);
    free(part);
}

bool page_has_kind(const struct page *whole, enum exp_kind kind)
{
    return kind == whole->found->kind || model_totals(whole->found->model, kind).allocs;
}
