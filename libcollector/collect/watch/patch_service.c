#include "libcollector/collect/watch/patch_service.h"

#include "experiments/read/process_search.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/watch/running_binary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct question {
    struct patch_service *service;
    uint32_t pid;
    struct exp_patch_mailbox asked; /* a copy, which the process cannot change meanwhile */
    struct exp_patch_answer answer;
};

/* NULL unless a whole one stands there. */
static const struct exp_binary_query *query_at(const struct exp_patch_mailbox *asked, size_t offset)
{
    size_t end = MIN(asked->queries_size, sizeof asked->queries);
    const struct exp_binary_query *query = (const void *)(asked->queries + offset);
    if (end - offset <= sizeof *query || query->size <= sizeof *query ||
        query->size > end - offset || query->size % sizeof query->size)
        return NULL;
    size_t length = query->size - sizeof *query;
    return !query->text[length - 1] && strlen(query->text) < length - 1 ? query : NULL;
}

static const char *name_of_build(struct patch_service *service, const struct sym_identity *identity)
{
    bool has_id = *identity->build_id;
    return string_set_format(&service->surveyor->store.strings, "%s %" PRIu64 " %" PRId64 " %s",
                             identity->build_id, has_id ? 0 : identity->file_size,
                             has_id ? 0 : identity->mtime, identity->path);
}

/* Closes the binary. */
static const struct survey *add_survey(struct patch_service *service, const char *build,
                                       struct sym_elf *binary, const char *root)
{
    struct survey survey = survey_binary(service->surveyor, binary, root, false);
    sym_elf_close(binary);
    string_set_add(&service->builds, build);
    *MEM_APPEND(service->surveys, service->count) = survey;
    return &service->surveys[service->count - 1];
}

static const struct survey *survey_of(struct question *question,
                                      const struct exp_binary_query *query)
{
    static const struct survey none;
    struct patch_service *service = question->service;
    struct sym_store *store = &service->surveyor->store;
    const char *path = string_set_intern(&store->strings, query->text + strlen(query->text) + 1);
    struct running_binary running = {{path, query->text, query->file_size, query->mtime, ""},
                                     query->code_start,
                                     query->code_end,
                                     question->pid,
                                     -1};
    const char *build = name_of_build(service, &running.identity);
    size_t number = string_set_find(&service->builds, build);
    if (number < service->count)
        return &service->surveys[number];
    struct sym_elf *binary = running_binary_open(store, &running);
    return binary ? add_survey(service, build, binary, proc_root(question->pid).text) : &none;
}

static void survey_program(void *context)
{
    struct patch_service *service = context;
    const char *cause;
    struct sym_elf *binary = sym_elf_open(service->program, &cause);
    if (binary)
        add_survey(service,
                   name_of_build(service, &(struct sym_identity){binary->path, binary->build_id,
                                                                 binary->size, binary->mtime, ""}),
                   binary, "");
}

void patch_service_look_ahead(struct patch_service *service)
{
    if (service->program)
        service->is_broken =
            running_binary_guard(&(struct stat){0}, survey_program, service) == ENOMEM;
    free(service->program);
    service->program = NULL;
}

static void find_answer(void *context)
{
    struct question *question = context;
    struct exp_patch_answer *answer = &question->answer;
    const struct exp_binary_query *query;
    for (size_t offset = 0; (query = query_at(&question->asked, offset)); offset += query->size) {
        const struct survey *survey = survey_of(question, query);
        if (!survey->count && !survey->warning) {
            answer->binaries_without++;
            continue;
        }
        snprintf(answer->warning, sizeof answer->warning, "%s",
                 survey->warning ? survey->warning : "");
        answer->plan_count = (uint32_t)survey->count;
        for (size_t i = question->asked.first_plan, put = 0;
             i < survey->count && put < EXP_PLANS_PER_ANSWER; i++)
            answer->plans[put++] = survey->plans[i];
        return;
    }
}

void patch_service_serve(struct patch_service *service, const struct process_files *process)
{
    struct exp_patch_mailbox *mailbox = exp_control_mailbox(process->control);
    struct stat folder;
    if (doorbell_read(&mailbox->state) != EXP_MAILBOX_ASKED)
        return;
    struct question question = {
        service, exp_author_in_proc(exp_control_author(process->control)), *mailbox, {0}};
    int error = service->is_broken ? ENOMEM
                : fstat(process->directory, &folder) != 0
                    ? errno
                    : running_binary_guard(&folder, find_answer, &question);
    service->is_broken = error == ENOMEM;
    mailbox->answer = question.answer;
    __atomic_store_n(&mailbox->state, error ? EXP_MAILBOX_IDLE : EXP_MAILBOX_ANSWERED,
                     __ATOMIC_RELEASE);
    doorbell_wake(&mailbox->state);
}
