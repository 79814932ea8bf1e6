#include "analyzer/output/attached.h"

#include "experiments/base/number_text.h"

static const struct {
    const char *code, *text;
} ends[ATTACHMENT_COUNT] = {
    [ATTACHMENT_RECORDING] = {"recording", "until now"},
    [ATTACHMENT_DETACHED] = {"detach", "until collect detached"},
    [ATTACHMENT_TIMED] = {"duration", "until the end of -t"},
    [ATTACHMENT_ABANDONED] = {"abandoned", "until collect was killed"},
    [ATTACHMENT_STOPPED] = {"stopped", "until the recording was cut off"},
    [ATTACHMENT_PROCESS_ENDED] = {"process_end", "until the process ended"},
};

const char *attachment_end_text(enum attachment attachment)
{
    return ends[attachment].text;
}

static uint64_t earlier_frees(const struct findings *found)
{
    return found->model->ledgers[found->kind].earlier_frees;
}

void attached_print_heading(const struct model *model, FILE *file)
{
    if (model_attachment(model))
        fprintf(file, "  Attached while it ran, %s: earlier blocks are unknown, and not counted\n",
                ends[model_attachment(model)].text);
}

void attached_print_frees(const struct findings *found, FILE *file)
{
    uint64_t count = earlier_frees(found);
    if (count)
        fprintf(
            file,
            "  %-12s %9s  %sfree%s of earlier blocks; what replaces those may look like growth\n",
            "Earlier", text_count(count).text, found->model->from_statistics ? "or more " : "",
            text_plural(count));
}

size_t attached_lines(const struct findings *found)
{
    return (model_attachment(found->model) != ATTACHMENT_NONE) + (earlier_frees(found) != 0);
}

void attached_json(const struct findings *found, struct json *json)
{
    if (!model_attachment(found->model))
        return;
    json_begin_object(json, "attached");
    json_string(json, "end", ends[model_attachment(found->model)].code);
    json_unsigned(json, "earlier_frees", earlier_frees(found));
    json_end_object(json);
}
