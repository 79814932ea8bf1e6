#include "analyzer/model/size_accounts.h"

#include <stdlib.h>
#include <sys/param.h>

static struct size_account *exact_account(struct size_accounts *accounts, uint64_t size)
{
    uint64_t number = id_map_get(&accounts->numbers, size);
    if (!number) {
        if (size >= EXACT_SIZES && accounts->large_count == EXACT_SIZES) {
            accounts->overflowed = true;
            return NULL;
        }
        accounts->large_count += size >= EXACT_SIZES;
        MEM_APPEND(accounts->exact, accounts->exact_count)->size = size;
        id_map_put(&accounts->numbers, size, number = accounts->exact_count);
    }
    return &accounts->exact[number - 1];
}

static void book(struct size_account *own, const struct model_event *event)
{
    if (event->change == CHANGE_ALLOCATED)
        account_credit(&own->account, event->epoch, event->amount);
    else
        account_debit(&own->account, event->epoch, amount_negated(event->amount), event->change);
    if (event->change == CHANGE_LEAKED)
        classes_add(&own->classes, event->reach, event->size);
}

static void widen(struct size_range *range, uint64_t size)
{
    *range = (struct size_range){MIN(range->smallest, size), MAX(range->largest, size)};
}

static void note_change(void *context, const struct model_event *event)
{
    struct size_accounts *accounts = context;
    if (event->kind != accounts->kind)
        return;
    /* A part of a mapping counts under the size that the whole had. */
    uint64_t size = event->size;
    if (event->is_mapping && event->change == CHANGE_ALLOCATED)
        births_add(&accounts->mappings, event, &(struct birth){.size = size});
    else if (event->is_mapping)
        size = births_take(&accounts->mappings, event).size;
    book(&accounts->classes[size_class(size)], event);
    struct size_account *exact = exact_account(accounts, size);
    if (exact)
        book(exact, event);
    if (event->change == CHANGE_ALLOCATED)
        widen(&accounts->allocated, size);
    else if (event->change == CHANGE_LEAKED)
        widen(&accounts->leaked, size);
}

static void note_process(void *context, uint32_t process, struct exp_process *source)
{
    (void)source;
    struct size_accounts *accounts = context;
    const struct model *model = accounts->model;
    if (model->processes[process].experiment == accounts->experiment)
        return;
    accounts->experiment = model->processes[process].experiment;
    uint64_t epoch = model->ledgers[accounts->kind].epoch;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        account_close(&accounts->classes[i].account, epoch);
    for (size_t i = 0; i < accounts->exact_count; i++)
        account_close(&accounts->exact[i].account, epoch);
}

struct size_accounts *size_accounts_create(struct model *model, enum exp_kind kind)
{
    struct size_accounts *accounts = mem_zeroed(1, sizeof *accounts);
    accounts->model = model;
    accounts->kind = kind;
    accounts->allocated.smallest = accounts->leaked.smallest = UINT64_MAX;
    model_listen(model, (struct model_listener){.changed = note_change,
                                                .process_began = note_process,
                                                .context = accounts});
    return accounts;
}

void size_accounts_destroy(void *accounts)
{
    struct size_accounts *own = accounts;
    births_deinit(&own->mappings);
    id_map_clear(&own->numbers);
    free(own->exact);
    free(own);
}

struct figures size_figures(const struct size_accounts *accounts,
                            const struct size_account *account)
{
    return model_account_figures(accounts->model, &account->account, &account->classes,
                                 accounts->kind);
}
