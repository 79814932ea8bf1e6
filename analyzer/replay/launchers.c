#include "analyzer/replay/launchers.h"

#include <fnmatch.h>
#include <stdlib.h>

/* A shell that needs more does a job of its own. */
enum { LARGEST_LAUNCHER = 1 << 20 };

static bool is_shell_or_tool(const struct exp_process *source)
{
    char *path = command_program(source->command);
    bool found = fnmatch("@(?(ba|da|k|z)sh|env|readlink|realpath|dirname|basename|which|uname|id|"
                         "cat|cut|head|tail|tr|sed|grep|?([gm])awk|sort|expr|ls)",
                         basename(path), FNM_EXTMATCH) == 0;
    free(path);
    return found;
}

static bool is_interpreter(const struct exp_process *source)
{
    char *path = command_program(source->command);
    bool found = interpreter_in(path) != NULL;
    free(path);
    return found;
}

/* What the first process has become, or else the first interpreter, or else anything. */
const struct exp_process *launchers_find_program(const struct experiment *experiment)
{
    const struct exp_process *first = experiment->processes[0], *program = NULL;
    if (!is_shell_or_tool(first))
        return first;
    int best = 0;
    for (size_t i = 1; i < experiment->process_count; i++) {
        const struct exp_process *source = experiment->processes[i];
        if (!source->has_started || !source->command[0] || is_shell_or_tool(source))
            continue;
        int rank = source->pid == first->pid ? 3 : is_interpreter(source) ? 2 : 1;
        if (rank > best ||
            (rank == best && source->control.start_time < program->control.start_time)) {
            best = rank;
            program = source;
        }
    }
    return program;
}

void launchers_book(const struct member *member, const struct exp_process *program)
{
    const struct process_heap *heap = member->heap;
    struct model *model = heap->model;
    struct model_process *process = &model->processes[member->process];
    if (!program || member->source->control.start_time >= program->control.start_time ||
        model->selection->processes.count ||
        process->levels[EXP_KIND_MALLOC].peak > LARGEST_LAUNCHER ||
        !is_shell_or_tool(member->source))
        return;
    process->is_launcher = true;
    model->launcher_count++;
    for (size_t i = 0; i < heap->origin_count; i++)
        model_site_extras(model, heap->origins[i].site)->by_launchers +=
            (uint64_t)heap->origins[i].allocated;
}
