#include "analyzer/output/frames.h"

#include "analyzer/symbols/function_name.h"
#include "analyzer/symbols/generated_name.h"

#include <stdlib.h>
#include <string.h>

/* With its folder where every package has a file of that name. */
static const char *short_path(const char *path)
{
    const char *name = generated_file_is_built_in(path) ? path : basename(path);
    if (name == path || (strcmp(name, "__init__.py") != 0 && strcmp(name, "mod.rs") != 0 &&
                         strcmp(name, "index.js") != 0))
        return name;
    const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));
    return slash ? slash + 1 : path;
}

char *frame_location(const struct source_frame *frame, bool whole_path)
{
    if (!frame->file)
        return mem_string(frame->object && frame->function ? basename(frame->object) : "");
    const char *file = whole_path ? frame->file : short_path(frame->file);
    return frame->line ? mem_format("%s:%u", file, frame->line) : mem_string(file);
}

void table_place(struct table *table, const struct source_frame *frame, bool with_line)
{
    if (table_format(table) == FORMAT_TEXT) {
        char *name = function_name_short(frame->label);
        char *location = with_line ? frame_location(frame, false) : mem_string("");
        char *cell = mem_format("%s%s%s", name, *location ? "  " : "", location);
        table_text(table, cell);
        free(cell);
        free(location);
        free(name);
    } else {
        table_text(table, frame->label);
    }
    table_text(table, frame->file);
    table_number_if(table, with_line && frame->line, frame->line);
    table_text(table, frame->object);
}

void json_frame(struct json *json, const struct source_frame *frame)
{
    json_string(json, "function", frame->function);
    if (frame->file)
        json_string(json, "file", frame->file);
    if (frame->line)
        json_unsigned(json, "line", frame->line);
    if (frame->role && strcmp(frame->role, "entry") != 0)
        json_string(json, "role", frame->role);
    if (frame->caller_is_guessed)
        json_bool(json, "caller_guessed", true);
    if (frame->type != FRAME_CODE && frame->type != FRAME_UNMAPPED)
        return;
    json_string(json, "object", frame->object);
    if (!frame->function)
        json_unsigned(json, "offset", frame->offset);
    json_bool(json, "inlined", frame->inlined);
}

void json_place(struct json *json, const struct source_frame *frame)
{
    json_string(json, "function", frame->label);
    json_string(json, "file", frame->file);
    if (frame->line)
        json_unsigned(json, "line", frame->line);
    else
        json_string(json, "line", NULL);
    json_string(json, "object", frame->object);
}

void json_stack(struct json *json, struct call_tree *tree, uint32_t stack)
{
    json_bool(json, "truncated", tree->nodes[stack].flags & STACK_CUT);
    if (tree->nodes[stack].flags & STACK_GUESSED)
        json_bool(json, "guessed", true);
    json_begin_array(json, "frames");
    struct frame_walk walk = {tree, stack, 0};
    size_t count = 0, gap = SIZE_MAX;
    for (struct source_frame frame; frame_walk_next(&walk, &frame);) {
        if (frame.type == FRAME_GAP) {
            gap = gap < count ? gap : count;
            continue;
        }
        json_begin_object(json, NULL);
        json_frame(json, &frame);
        json_end_object(json);
        count++;
    }
    json_end_array(json);
    if (tree->nodes[stack].flags & STACK_CUT)
        json_unsigned(json, "truncated_at", gap);
}
