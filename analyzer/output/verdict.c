#include "analyzer/output/verdict.h"

#include "experiments/base/buffer.h"

#include <math.h>
#include <stdlib.h>

enum { PROGRAM_WIDTH = 16 };

struct short_text verdict_text(const struct verdict *verdict)
{
    struct short_text result;
    if (verdict->rate >= 1)
        snprintf(result.text, sizeof result.text, "growing by %.12s/s",
                 text_bytes((uint64_t)fmin(verdict->rate + 0.5, 0x1p63)).text);
    else
        snprintf(result.text, sizeof result.text, "%s",
                 verdict->kind ? verdict_name(verdict->kind) : "");
    return result;
}

/* A server may have rewritten its command line to "NAME: what it does". */
static void print_program(FILE *file, const char *command)
{
    command += *command == '\'';
    char *path = mem_substring(command, strcspn(command, " ':"));
    char *name = text_shortened(basename(path), PROGRAM_WIDTH);
    fputs(name, file);
    free(name);
    free(path);
}

static void print_processes(FILE *file, const struct model *model, const struct verdict *verdict)
{
    const struct model_process *process = &model->processes[verdict->process];
    fprintf(file, " in process %u (", process->pid);
    print_program(file, process->command);
    fputs(model->has_unfinished && !process->is_unfinished ? ", ended)" : ")", file);
    if (verdict->process_count > 1)
        fprintf(file, " and %s more", text_count(verdict->process_count - 1).text);
}

char *verdict_evidence(const struct model *model, const struct verdict *verdict)
{
    struct buffer buffer;
    FILE *file = buffer_open(&buffer);
    fprintf(file, "%s of %s%s freed", text_count(verdict->frees).text,
            model->sample_bytes ? "about " : "", text_count(verdict->allocs).text);
    if (verdict->kind == VERDICT_GROWING && model->process_count - model->launcher_count > 1)
        print_processes(file, model, verdict);
    buffer_close(&buffer);
    return buffer.data;
}

void json_verdict(struct json *json, const struct model *model, const struct verdict *verdict)
{
    if (!verdict->kind)
        return;
    json_string(json, "verdict", verdict_name(verdict->kind));
    if (verdict->rate > 0)
        json_real(json, "growth_rate", verdict->rate);
    json_begin_object(json, "evidence");
    json_unsigned(json, "allocs", verdict->allocs);
    json_unsigned(json, "frees", verdict->frees);
    if (verdict->kind == VERDICT_GROWING) {
        json_unsigned(json, "rise_bytes", verdict->rise);
        json_unsigned(json, "processes", verdict->process_count);
        json_unsigned(json, "pid", model->processes[verdict->process].pid);
        json_string(json, "lineage", model->processes[verdict->process].lineage);
    }
    json_end_object(json);
}

void table_verdict(struct table *table, const struct verdict *verdict)
{
    table_text(table, verdict_name(verdict->kind));
    table_real(table, verdict->rate > 0 ? verdict->rate : NAN);
}
