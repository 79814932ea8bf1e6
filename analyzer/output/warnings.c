#include "analyzer/output/warnings.h"

#include "experiments/base/safe_text.h"

void warnings_print(const struct model *model, struct output *output, size_t limit)
{
    FILE *file = output->file;
    if (model->warning_count)
        output_section(output, NULL);
    size_t shown = 0;
    for (size_t i = 0; i < 2 * model->warning_count && shown < limit; i++) {
        const struct model_warning *warning = &model->warnings[i % model->warning_count];
        if (warning->incomplete != (i < model->warning_count))
            continue;
        fputs(warning->is_note ? "Note: " : "Warning: ", file);
        text_print(file, warning->text);
        fputc('\n', file);
        shown++;
    }
    if (shown < model->warning_count)
        fprintf(file, "... and %zu more warnings (--limit 0 shows all)\n",
                model->warning_count - shown);
}

static void json_messages(struct json *json, const struct model *model, const char *text_key,
                          const char *code_key, bool notes)
{
    for (int codes = 0; codes < 2; codes++) {
        json_begin_array(json, codes ? code_key : text_key);
        for (size_t i = 0; i < model->warning_count; i++)
            if (model->warnings[i].is_note == notes)
                json_string(json, NULL, codes ? model->warnings[i].code : model->warnings[i].text);
        json_end_array(json);
    }
}

void json_warnings(struct json *json, const struct model *model)
{
    json_messages(json, model, "warnings", "warning_codes", false);
    json_messages(json, model, "notes", "note_codes", true);
}
