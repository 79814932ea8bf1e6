#include "analyzer/html/scopes.h"

#include "analyzer/html/excerpt.h"
#include "experiments/base/safe_text.h"

#include <stdlib.h>

enum { LONGEST_NAME = 48 };

struct scope_list {
    const struct model *model;
    struct page_scope *items;
    size_t count;
    struct id_map numbers;
};

static void add(struct scope_list *list, enum page_scope_type type, uint32_t number,
                uint32_t thread)
{
    static const char *const names[] = {
        [ONE_EXPERIMENT] = "experiment", [ONE_PROCESS] = "process", [ONE_THREAD] = "thread"};
    const struct model_thread *threads = list->model->threads;
    uint64_t key = (uint64_t)type << 32 | number;
    if (!id_map_get(&list->numbers, key)) {
        struct page_scope *added = MEM_APPEND(list->items, list->count);
        *added = (struct page_scope){.type = type, .number = number, .thread = thread};
        snprintf(added->id, sizeof added->id, "%s-%u", names[type], number);
        id_map_put(&list->numbers, key, list->count);
    }
    struct page_scope *scope = &list->items[id_map_get(&list->numbers, key) - 1];
    struct figures figures = model_thread_figures(list->model, &threads[thread]);
    figures_add(&scope->figures, &figures);
    if (threads[thread].account.allocated.bytes > threads[scope->thread].account.allocated.bytes)
        scope->thread = thread;
}

static int compare_scopes(const void *left, const void *right)
{
    const struct page_scope *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share ? 1 : -1) : strcmp(a->id, b->id);
}

/* A scope that is all of the one around it would show nothing new. */
static bool narrows(const struct scope_list *list, const struct page_scope *scope,
                    const struct figures *totals)
{
    const struct model *model = list->model;
    uint32_t pid = model->processes[model->threads[scope->thread].process].pid;
    if (scope->type == ONE_THREAD)
        totals =
            &list->items[id_map_get(&list->numbers, (uint64_t)ONE_PROCESS << 32 | pid) - 1].figures;
    return scope->type == ONE_EXPERIMENT || scope->figures.bytes != totals->bytes;
}

struct page_scope *page_scopes(const struct findings *found, size_t *count)
{
    const struct model *model = found->model;
    struct scope_list list = {.model = model};
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        const struct model_process *process = &model->processes[thread->process];
        if (thread->kind != found->kind || !account_is_used(&thread->account))
            continue;
        if (model->experiment_count > 1) {
            add(&list, ONE_EXPERIMENT, process->experiment, i);
            continue;
        }
        add(&list, ONE_PROCESS, process->pid, i);
        if (!model->from_statistics)
            add(&list, ONE_THREAD, thread->id, i);
    }
    struct page_scope *scopes = mem_zeroed(list.count + 1, sizeof *scopes);
    *count = 0;
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].share = figures_share(&list.items[i].figures, &found->totals);
        if (narrows(&list, &list.items[i], &found->totals))
            scopes[(*count)++] = list.items[i];
    }
    qsort(scopes, *count, sizeof *scopes, compare_scopes);
    free(list.items);
    id_map_clear(&list.numbers);
    return scopes;
}

char *page_scope_title(const struct model *model, const struct page_scope *scope)
{
    const struct model_thread *thread = &model->threads[scope->thread];
    const struct model_process *process = &model->processes[thread->process];
    const struct model_experiment *experiment = &model->experiments[process->experiment];
    if (scope->type == ONE_EXPERIMENT)
        return experiment->rank == EXP_NO_RANK ? mem_string(experiment->path)
                                               : mem_format("Rank %d", experiment->rank);
    const char *whole = scope->type == ONE_PROCESS ? process->command : thread->name;
    char *name = text_shortened(whole ? whole : "", LONGEST_NAME);
    char *title = mem_format("%s %u%s%s", scope->type == ONE_PROCESS ? "Process" : "Thread",
                             scope->number, *name ? ": " : "", name);
    free(name);
    return title;
}
