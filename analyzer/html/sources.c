#include "analyzer/html/sources.h"

#include "analyzer/query/source_files.h"
#include "experiments/base/safe_text.h"

#include <stdlib.h>

enum { CONTEXT = 5, LONGEST_LINE = 240 };

void page_sources_deinit(struct page_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        string_list_clear(&sources->files[i].lines);
        free(sources->files[i].remark);
        id_map_clear(&sources->files[i].wanted);
    }
    free(sources->files);
    id_map_clear(&sources->numbers);
}

/* A warning about a file stands beside its lines, and not above the whole page. */
static struct source_text *text_of(struct page_sources *sources, struct model *model,
                                   const char *path)
{
    uint64_t number = id_map_get(&sources->numbers, (uintptr_t)path);
    if (number)
        return &sources->files[number - 1];
    size_t warnings = model->warning_count;
    struct source_text *text = MEM_APPEND(sources->files, sources->count);
    id_map_put(&sources->numbers, (uintptr_t)path, sources->count);
    text->path = path;
    text->lines = source_file_read(model, sources->directories, path);
    if (model->warning_count > warnings) {
        text->remark = mem_string(model->warnings[warnings].text);
        model_take_back_warnings(model, warnings);
    }
    return text;
}

void page_sources_want(struct page_sources *sources, const struct page_frame *frame,
                       size_t most_bytes)
{
    uint64_t line = frame->source.line;
    if (!frame->source.file || !line || sources->wanted_bytes >= most_bytes)
        return;
    struct source_text *text = text_of(sources, frame->found->model, frame->source.file);
    for (uint64_t i = MAX(line, CONTEXT + 1) - CONTEXT; i <= MIN(line + CONTEXT, text->lines.count);
         i++) {
        if (!id_map_get(&text->wanted, i))
            sources->wanted_bytes += MIN(strlen(text->lines.items[i - 1]), LONGEST_LINE);
        id_map_put(&text->wanted, i, true);
    }
}

static void write_lines(const struct source_text *text, struct json *json)
{
    json_begin_array(json, "lines");
    for (size_t i = 0; i < text->wanted.capacity; i++) {
        struct id_map_slot slot = text->wanted.slots[i];
        if (!slot.value)
            continue;
        char *line = text_shortened(text->lines.items[slot.key - 1], LONGEST_LINE);
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, slot.key);
        json_string(json, NULL, line);
        json_end_array(json);
        free(line);
    }
    json_end_array(json);
}

void page_sources_write(struct page_sources *sources, struct json *json)
{
    json_begin_array(json, "sources");
    for (size_t i = 0; i < sources->count; i++) {
        struct source_text *text = &sources->files[i];
        json_begin_object(json, NULL);
        json_string(json, "file", text->path);
        json_string(json, "remark", text->remark);
        write_lines(text, json);
        json_end_object(json);
        id_map_clear(&text->wanted);
    }
    json_end_array(json);
    sources->wanted_bytes = 0;
}
