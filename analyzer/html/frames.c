#include "analyzer/html/frames.h"

#include "analyzer/model/script_stacks.h"
#include "analyzer/output/frames.h"
#include "analyzer/symbols/function_name.h"

#include <stdlib.h>

static uint64_t add(struct page_frames *frames, struct page_frame frame)
{
    *MEM_APPEND(frames->items, frames->count) = frame;
    return frames->count;
}

void page_frames_init(struct page_frames *frames, const struct comparison *comparison)
{
    *frames = (struct page_frames){.comparison = comparison};
    add(frames, (struct page_frame){{.label = "[smaller stacks]"}, NULL, NO_FUNCTION});
    add(frames, (struct page_frame){{.label = "[smaller places]"}, NULL, NO_FUNCTION});
}

void page_frames_deinit(struct page_frames *frames)
{
    free(frames->items);
    id_map_clear(&frames->numbers);
    id_map_clear(&frames->binary_numbers);
    string_set_clear(&frames->binaries);
}

static uint64_t binary_number(struct page_frames *frames, struct findings *found,
                              const char *object)
{
    /* Paths are interned, but each side of a comparison has its own. */
    uint64_t number = id_map_get(&frames->binary_numbers, (uintptr_t)object);
    if (number)
        return number;
    const char *label = string_set_format(&frames->binaries, "[%s]", basename(object));
    number = id_map_get(&frames->binary_numbers, (uintptr_t)label);
    if (!number)
        number = add(frames, (struct page_frame){
                                 {.type = FRAME_CODE, .label = label, .object = object},
                                 found,
                                 NO_FUNCTION,
                             });
    id_map_put(&frames->binary_numbers, (uintptr_t)label, number);
    id_map_put(&frames->binary_numbers, (uintptr_t)object, number);
    return number;
}

/* A function keeps its line if the new experiment has no other of it. */
static void join_lines(struct page_frame *function, const struct page_frame *frame,
                       const struct comparison *comparison)
{
    if (frame->found == comparison->new && function->found != comparison->new)
        *function = *frame;
    if (frame->found == function->found &&
        (frame->found == comparison->old || frame->source.line != function->source.line))
        function->source.line = 0;
}

uint32_t page_frames_number(void *context, struct findings *found, uint32_t line, bool is_joined)
{
    struct page_frames *frames = context;
    const struct comparison *comparison = frames->comparison;
    const struct outline_line *own = &found->outline.lines[line];
    if (is_joined)
        return (uint32_t)binary_number(frames, found, own->frame.object) - 1;
    uint64_t key = comparison
                       ? comparison->functions[found == comparison->new ? SIDE_NEW : SIDE_OLD][line]
                       : (uint64_t)own->numbers[BY_FUNCTION] << 32 | own->numbers[BY_SOURCE_LINE];
    uint64_t number = id_map_get(&frames->numbers, key);
    struct page_frame frame = {own->frame, found, own->numbers[BY_FUNCTION]};
    if (!number)
        id_map_put(&frames->numbers, key, number = add(frames, frame));
    if (comparison)
        join_lines(&frames->items[number - 1], &frame, comparison);
    return (uint32_t)number - 1;
}

void page_frame_write(const struct page_frame *frame, struct json *json)
{
    const struct source_frame *source = &frame->source;
    char *label = function_name_short(source->label), *location = frame_location(source, false);
    json_place(json, source);
    json_string(json, "label", label);
    json_string(json, "location", location);
    json_unsigned(json, "ownership",
                  frame->found ? own_code_of(&frame->found->outline.own, source) : NOT_OWN);
    if (frame_is_library(source) || file_is_import_machinery(source->file))
        json_bool(json, "is_plumbing", true);
    if (source->inlined)
        json_bool(json, "inlined", true);
    if (source->caller_is_guessed)
        json_bool(json, "caller_guessed", true);
    free(location);
    free(label);
}
