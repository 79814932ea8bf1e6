#include "analyzer/model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 200, MANY_BRIEF_PROCESSES = 8 };

const char *const kind_names[EXP_KIND_COUNT] = {
    [EXP_KIND_MALLOC] = "malloc", [EXP_KIND_MMAP] = "mmap",       [EXP_KIND_JAVA] = "java",
    [EXP_KIND_POOL] = "pool",     [EXP_KIND_CARRIER] = "carrier",
};

const char *entry_point_name(unsigned entry)
{
#define ENTRY_NAME(id, name) name,
    static const char *const names[] = {EXP_ENTRY_POINTS(ENTRY_NAME)};
#undef ENTRY_NAME
    return entry < COUNT_OF(names) ? names[entry] : NULL;
}

struct model *model_create(void)
{
    struct model *model = mem_zeroed(1, sizeof *model);
    static const struct selection everything;
    call_tree_init(&model->tree);
    model->selection = &everything;
    (void)MEM_APPEND(model->site_extras, model->site_extras_count);
    return model;
}

void model_destroy(struct model *model)
{
    for (size_t i = 0; i < model->process_count; i++) {
        free(model->processes[i].lineage);
        free(model->processes[i].command);
        free(model->processes[i].axes);
    }
    for (size_t i = 0; i < model->experiment_count; i++) {
        free(model->experiments[i].path);
        free(model->experiments[i].markers);
    }
    model_take_back_warnings(model, 0);
    call_tree_deinit(&model->tree);
    for (size_t i = 0; i < EXP_KIND_COUNT * 2; i++)
        dense_map_clear(&model->site_numbers[i / 2][i % 2]);
    id_map_clear(&model->selected_frames);
    id_map_clear(&model->suppressed_frames);
    string_set_clear(&model->wrong_free_keys);
    free(model->wrong_frees);
    free(model->suppressed);
    trend_list_deinit(&model->trends);
    free(model->site_extras);
    free(model->sites);
    free(model->threads);
    free(model->processes);
    free(model->experiments);
    free(model->warnings);
    free(model->listeners);
    free(model);
}

void model_select(struct model *model, const struct selection *selection)
{
    model->selection = selection;
    model->suppressed = mem_zeroed(selection->suppressions.patterns.list.count * EXP_KIND_COUNT,
                                   sizeof *model->suppressed);
}

bool model_is_cut(const struct model *model)
{
    for (size_t i = 0; i < model->experiment_count; i++)
        if (model->experiments[i].cut)
            return true;
    return false;
}

enum attachment model_attachment(const struct model *model)
{
    for (size_t i = 0; i < model->experiment_count; i++)
        if (model->experiments[i].attachment)
            return model->experiments[i].attachment;
    return ATTACHMENT_NONE;
}

uint64_t model_highest_resident(const struct model *model)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < model->process_count; i++)
        highest = MAX(highest, model->processes[i].highest_resident);
    return highest;
}

bool model_has_history(const struct model *model)
{
    for (size_t i = 0; i < model->experiment_count; i++)
        if (model->experiments[i].has_notes)
            return true;
    return !model->from_statistics || model->event_count;
}

const struct model_process *model_program_end(const struct model *model, size_t experiment)
{
    const struct model_process *first = NULL;
    for (size_t i = 0; i < model->process_count; i++) {
        const struct model_process *process = &model->processes[i];
        if (process->experiment != experiment)
            continue;
        first = first ? first : process;
        if (process->pid == first->pid &&
            (process->end == EXP_END_SIGNAL || process->end == EXP_END_EXIT))
            return process;
    }
    return NULL;
}

const struct model_process *model_killed_program(const struct model *model, size_t experiment)
{
    const struct model_process *last = model_program_end(model, experiment);
    return last && last->end == EXP_END_SIGNAL ? last : NULL;
}

enum exp_kind model_usual_kind(const struct model *model)
{
    bool has_objects = model->has_jvm && !model->event_count;
    for (size_t i = 0; !has_objects && i < model->thread_count; i++)
        has_objects =
            model->threads[i].kind == EXP_KIND_JAVA && account_is_used(&model->threads[i].account);
    return has_objects ? EXP_KIND_JAVA : EXP_KIND_MALLOC;
}

uint64_t ledger_failed_calls(const struct ledger *ledger)
{
    uint64_t failed = 0;
    for (unsigned entry = 0; entry < ENTRY_POINT_LIMIT; entry++)
        failed += ledger->failed_calls[entry];
    return failed;
}

void model_listen(struct model *model, struct model_listener listener)
{
    *MEM_APPEND(model->listeners, model->listener_count) = listener;
    model->tells_changes |= listener.changed || listener.restated;
}

uint32_t model_site(struct model *model, uint32_t stack, enum exp_kind kind, bool file_backed)
{
    struct dense_map *numbers = &model->site_numbers[kind][file_backed];
    uint64_t found = dense_map_get(numbers, stack);
    if (found)
        return (uint32_t)(found - 1);
    struct account account = account_numbered(model->site_count);
    *MEM_APPEND(model->sites, model->site_count) = (struct site){
        .account = account, .stack = stack, .kind = (uint8_t)kind, .file_backed = file_backed};
    dense_map_put(numbers, stack, (uint32_t)model->site_count);
    return (uint32_t)(model->site_count - 1);
}

struct site_extras *model_site_extras(struct model *model, uint32_t site)
{
    if (!model->sites[site].extras) {
        (void)MEM_APPEND(model->site_extras, model->site_extras_count);
        model->sites[site].extras = (uint32_t)(model->site_extras_count - 1);
    }
    return &model->site_extras[model->sites[site].extras];
}

bool model_has_shutdown(const struct model *model)
{
    return model->shutdown_count && !model->has_unfinished && !model->followed;
}

static struct amount kept_of(const struct model *model, const struct site *site,
                             struct amount lasting)
{
    if (site_is_launchers(model, site))
        return (struct amount){0};
    if (model_has_shutdown(model)) {
        amount_add(&lasting, site_extras(model, site)->torn_down[false]);
        if (model->brief_leakers < MANY_BRIEF_PROCESSES)
            amount_add(&lasting, site_extras(model, site)->torn_down[true]);
    }
    return lasting;
}

struct figures model_account_figures(const struct model *model, const struct account *account,
                                     const struct classes *classes, enum exp_kind kind)
{
    struct figures figures = account_figures(account, classes, model->ledgers[kind].epoch);
    figures.has_classes = model->has_classes && kind == EXP_KIND_MALLOC;
    figures.has_shutdown = model_has_shutdown(model);
    return figures;
}

struct figures model_site_figures(const struct model *model, const struct site *site)
{
    struct figures figures = model_account_figures(model, &site->account,
                                                   &site_extras(model, site)->classes, site->kind);
    struct amount lasting = site->account.live;
    if (model->selection->at && !model->followed) {
        amount_add(&lasting, site->account.leaked);
    } else if (model->has_unfinished || model->followed) {
        amount_add(&lasting, site_extras(model, site)->still_live);
    } else {
        amount_add(&lasting, site->account.leaked);
        if (model->brief_leakers >= MANY_BRIEF_PROCESSES)
            amount_add(&lasting, amount_negated(site_extras(model, site)->left_by_brief));
    }
    figures.lasting_bytes = (uint64_t)lasting.bytes;
    figures.lasting_blocks = account_blocks(&site->account, (uint64_t)lasting.blocks);
    struct amount kept = kept_of(model, site, lasting);
    figures.kept_bytes = (uint64_t)kept.bytes;
    figures.kept_blocks = account_blocks(&site->account, (uint64_t)kept.blocks);
    return figures;
}

struct figures model_thread_figures(const struct model *model, const struct model_thread *thread)
{
    return model_account_figures(model, &thread->account, &thread->classes, thread->kind);
}

struct figures model_totals(const struct model *model, enum exp_kind kind)
{
    struct figures totals =
        model_account_figures(model, &(struct account){0}, &(struct classes){0}, kind);
    for (size_t i = 0; i < model->site_count; i++) {
        if (model->sites[i].kind == kind) {
            struct figures figures = model_site_figures(model, &model->sites[i]);
            figures_add(&totals, &figures);
        }
    }
    return totals;
}

size_t model_suppressing_rule(struct model *model, uint32_t site)
{
    return suppressions_match(&model->selection->suppressions, &model->tree,
                              model->sites[site].stack, &model->suppressed_frames);
}

enum model_change model_book_leak(struct model *model, uint32_t site, struct amount amount,
                                  uint32_t process, bool is_unfinished)
{
    size_t rule =
        model->selection->suppression_files.count ? model_suppressing_rule(model, site) : 0;
    if (rule)
        amount_add(&model->suppressed[(rule - 1) * EXP_KIND_COUNT + model->sites[site].kind],
                   amount);
    else if (is_unfinished)
        amount_add(&model_site_extras(model, site)->still_live, amount);
    else if (model->processes[process].is_brief)
        amount_add(&model_site_extras(model, site)->left_by_brief, amount);
    if (model->processes[process].has_shut_down)
        model_book_kept(model, site, amount_negated(amount), process);
    return rule ? CHANGE_DROPPED : CHANGE_LEAKED;
}

void model_book_kept(struct model *model, uint32_t site, struct amount amount, uint32_t process)
{
    if (!model->selection->suppression_files.count || !model_suppressing_rule(model, site))
        amount_add(&model_site_extras(model, site)->torn_down[model->processes[process].is_brief],
                   amount);
}

bool model_is_helper(const struct model *model, uint32_t process)
{
    return model->processes[process].is_brief && model->brief_leakers >= MANY_BRIEF_PROCESSES;
}

void model_add_trend(struct model *model, const struct trend *trend)
{
    uint32_t *last = &model->sites[trend->site].last_trend;
    trend_list_add(&model->trends, trend, *last);
    *last = (uint32_t)model->trends.count;
}

void model_take_back_trends(struct model *model, size_t count)
{
    while (model->trends.count > count) {
        const struct listed_trend *last = &model->trends.items[model->trends.count - 1];
        model->sites[last->site].last_trend = last->previous;
        trend_list_drop_last(&model->trends);
    }
}

void model_add_wrong_free(struct model *model, const struct wrong_free *wrong)
{
    const struct free_call *calls = wrong->calls;
    char key[128];
    snprintf(key, sizeof key, "%u %u %u %u %u %u %u", wrong->fault, calls[0].entry, calls[0].stack,
             calls[1].entry, calls[1].stack, calls[2].entry, calls[2].stack);
    size_t index = string_set_add(&model->wrong_free_keys, key);
    if (index == model->wrong_free_count)
        *MEM_APPEND(model->wrong_frees, model->wrong_free_count) = *wrong;
    model->wrong_frees[index].count++;
}

uint64_t model_wrong_frees(const struct model *model)
{
    uint64_t count = 0;
    for (size_t i = 0; i < model->wrong_free_count; i++)
        count += model->wrong_frees[i].count;
    return count;
}

void model_warn(struct model *model, const char *code, bool incomplete, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    if (model->warning_count >= MAX_WARNINGS) {
        free(text);
        code = "more";
        incomplete = true;
        text = mem_string("there are more warnings than are listed");
    }
    size_t index = string_set_add(&model->warning_texts, text);
    if (index < model->warning_count) {
        free(text);
        return;
    }
    *MEM_APPEND(model->warnings, model->warning_count) =
        (struct model_warning){.code = mem_string(code), .text = text, .incomplete = incomplete};
}

bool model_has_warning(const struct model *model, const char *code)
{
    for (size_t i = 0; i < model->warning_count; i++)
        if (strcmp(model->warnings[i].code, code) == 0)
            return true;
    return false;
}

void model_note(struct model *model, const char *code, const char *text)
{
    size_t count = model->warning_count;
    model_warn(model, code, false, "%s", text);
    if (model->warning_count > count)
        model->warnings[count].is_note = !model->warnings[count].incomplete;
}

void model_take_back_warnings(struct model *model, size_t count)
{
    for (; model->warning_count > count; model->warning_count--) {
        free(model->warnings[model->warning_count - 1].code);
        free(model->warnings[model->warning_count - 1].text);
    }
    string_set_clear(&model->warning_texts);
    for (size_t i = 0; i < count; i++)
        string_set_add(&model->warning_texts, model->warnings[i].text);
}
