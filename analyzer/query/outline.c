#include "analyzer/query/outline.h"

#include "analyzer/model/script_stacks.h"
#include "analyzer/query/callers.h"
#include "analyzer/symbols/function_name.h"

#include <stdlib.h>

void outline_init(struct outline *outline, struct call_tree *tree, const struct place_rules *rules)
{
    *outline = (struct outline){
        .tree = tree,
        .rules = rules,
        .folding = {.tree = tree, .wrappers = rules->wrappers, .not_wrappers = rules->not_wrappers},
        .own = {.tree = tree, .patterns = &rules->mine},
    };
}

void outline_deinit(struct outline *outline)
{
    outline->folding.wrappers = outline->folding.not_wrappers = (struct string_list){0};
    folding_deinit(&outline->folding);
    own_code_deinit(&outline->own);
    for (size_t i = 0; i < GRAIN_COUNT; i++)
        string_set_clear(&outline->keys[i]);
    id_map_clear(&outline->first_lines);
    id_map_clear(&outline->machinery);
    free(outline->lines);
    free(outline->path);
}

/* Instances of a template differ in all but the last word of their names, and so do a function's
 * inlined and called copies under some compilers. Only a whole path tells a file across binaries.
 */
static char *line_key(const struct source_frame *frame)
{
    const void *label = frame->label, *file = frame->file, *object = frame->object;
    if (frame->type != FRAME_CODE || !frame->function || !frame->file || !frame->line)
        return mem_format("%p %p %p %u", label, object, file, frame->line);
    char *bare = function_name_bare(frame->label), *colon = strrchr(bare, ':');
    char *key = mem_format("%p %p %u %s", frame->file[0] == '/' ? NULL : object, file, frame->line,
                           colon ? colon + 1 : bare);
    free(bare);
    return key;
}

static void add_line(struct outline *outline, const struct source_frame *frame)
{
    /* Names and paths are interned, so their addresses tell. */
    const void *label = frame->label, *file = frame->file, *home = frame->home;
    char *keys[GRAIN_COUNT] = {
        [BY_NAME] = mem_string(frame->label),
        [BY_FUNCTION] = mem_format("%p %p %p", label, frame->object ? frame->object : file, home),
        [BY_LINE] = line_key(frame),
        [BY_SOURCE_LINE] = mem_format("%p %u", file, frame->line),
    };
    struct outline_line *line = MEM_APPEND(outline->lines, outline->line_count);
    line->frame = *frame;
    for (size_t i = 0; i < GRAIN_COUNT; i++) {
        line->numbers[i] = (uint32_t)string_set_add(&outline->keys[i], keys[i]);
        free(keys[i]);
    }
}

static uint32_t first_line(struct outline *outline, uint32_t stack)
{
    struct call_tree *tree = outline->tree;
    uint64_t number = id_map_get(&outline->first_lines, tree->nodes[stack].frame);
    if (number)
        return (uint32_t)(number - 1);
    uint32_t first = (uint32_t)outline->line_count;
    struct frame_walk walk = {tree, stack, 0};
    for (struct source_frame frame; walk.stack == stack && frame_walk_next(&walk, &frame);)
        add_line(outline, &frame);
    id_map_put(&outline->first_lines, tree->nodes[stack].frame, first + UINT64_C(1));
    return first;
}

static bool is_machinery(struct outline *outline, const char *file)
{
    uint64_t known = id_map_get(&outline->machinery, (uintptr_t)file);
    if (!known)
        id_map_put(&outline->machinery, (uintptr_t)file,
                   known = 1 + file_is_import_machinery(file));
    return known - 1;
}

/* What loading a module takes belongs to the line that asked for it. */
static struct frame_walk past_imports(struct outline *outline, struct frame_walk place)
{
    struct caller_walk callers = callers_from(place);
    for (struct source_frame frame; callers.in_script && callers_next(&callers, &frame);)
        if (!is_machinery(outline, frame.file))
            return callers.current;
    return place;
}

struct frame_walk outline_walk(struct outline *outline, uint32_t stack)
{
    struct frame_walk place = past_imports(outline, place_walk(&outline->folding, stack));
    if (!outline->rules->mine.count)
        return place;
    struct frame_walk mine = own_code_nearest(&outline->own, place);
    return mine.stack ? mine : place;
}

const struct outline_line *outline_place(struct outline *outline, uint32_t stack)
{
    struct frame_walk place = outline_walk(outline, stack);
    uint32_t line = first_line(outline, place.stack) + place.inlined_passed;
    return &outline->lines[line];
}

struct path outline_path(struct outline *outline, uint32_t stack)
{
    const struct call_tree *tree = outline->tree;
    struct frame_walk place = outline_walk(outline, stack);
    struct path path = {.has_script = stack_has_script(tree, stack)};
    for (; stack != STACK_EMPTY; stack = tree->nodes[stack].caller) {
        if (stack == place.stack)
            path.place = path.length + place.inlined_passed;
        uint32_t line = first_line(outline, stack);
        size_t start = path.length;
        do {
            if (path.length == outline->path_room)
                (void)MEM_APPEND(outline->path, outline->path_room);
            outline->path[path.length++] = line;
        } while (outline->lines[line++].frame.inlined);
        const struct source_frame *frame = &outline->lines[line - 1].frame;
        if (frame_is_main(frame))
            path.end = path.length;
        else if (!path.end && stack_is_startup(outline->tree, stack))
            path.end = start;
    }
    path.lines = outline->path;
    path.end = path.end > path.place ? path.end : path.length;
    return path;
}
