#include "analyzer/output/culprit.h"

#include "analyzer/model/script_stacks.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"
#include "analyzer/symbols/function_name.h"
#include "experiments/base/buffer.h"

#include <stdlib.h>

enum { USUAL_NAME = 28, LONGEST_NAME = 40, REMARK_WIDTH = 64, OUTWARD_WIDTH = 78 };

#define ARROW " < "
#define NAMELESS "?"
#define GAP "..."

struct callers {
    struct string_list texts;
    uint32_t *stacks; /* from each of them on */
    size_t stack_count;
    size_t own; /* 1 + its index, or 0 if it is not among them */
    bool has_more, looks_outward;
};

/* A long name loses its outer namespaces or packages first. */
static const char *without_outer_scopes(const char *name)
{
    for (const char *next; strlen(name) > USUAL_NAME && (next = strpbrk(name, ":.")) && next[1];)
        name = next + 1 + (next[1] == ':');
    return name;
}

static char *caller_text(const struct source_frame *frame)
{
    char *bare = function_name_bare(frame->label),
         *name = text_shortened(frame->function ? without_outer_scopes(bare) : bare, LONGEST_NAME);
    char *location = frame->file ? frame_location(frame, false) : NULL;
    char *text = location ? mem_format("%s %s", name, location) : mem_string(name);
    free(location);
    free(name);
    free(bare);
    return text;
}

static bool is_same_walk(struct frame_walk a, struct frame_walk b)
{
    return a.stack == b.stack && a.inlined_passed == b.inlined_passed;
}

static bool has_name_ahead(struct caller_walk walk)
{
    for (struct source_frame frame; callers_next(&walk, &frame);)
        if (frame.function)
            return true;
    return false;
}

/* As far as the own frame, and as far as `width` could show. */
static struct callers list_callers(const struct culprit *culprit, size_t width)
{
    struct callers callers = {.looks_outward = culprit->looks_outward};
    struct caller_walk walk = callers_from(culprit->place);
    struct source_frame frame, place;
    if (!callers_next(&walk, &place))
        return callers;
    bool seeks_own = culprit->own.stack && !is_same_walk(culprit->own, walk.current);
    const char *previous = place.label;
    for (size_t used = 0; !callers.has_more && callers_next(&walk, &frame);) {
        bool is_own = seeks_own && is_same_walk(culprit->own, walk.current);
        if (!is_own && !frame.function && has_name_ahead(walk))
            frame = (struct source_frame){.label = NAMELESS};
        if (!is_own && (strcmp(previous, frame.label) == 0 || frame_is_library(&frame) ||
                        file_is_import_machinery(frame.file)))
            continue;
        callers.has_more = !seeks_own && used > width;
        previous = frame.label;
        char *text = caller_text(&frame);
        used += strlen(text);
        *MEM_APPEND(callers.texts.items, callers.texts.count) = text;
        *MEM_APPEND(callers.stacks, callers.stack_count) = walk.current.stack;
        callers.own = is_own ? callers.texts.count : callers.own;
        seeks_own &= !is_own;
    }
    return callers;
}

/* The first `head` callers are shown, and those from `tail` up to `end`. */
struct excerpt {
    size_t head, tail, end;
};

static char *join(const struct callers *callers, struct excerpt shown)
{
    size_t head = shown.head, end = shown.end;
    if (head && head < shown.tail && strcmp(callers->texts.items[head - 1], NAMELESS) == 0)
        head--;
    struct buffer buffer;
    FILE *file = buffer_open(&buffer);
    for (size_t i = 0; i < end; i++)
        if (i < head || i >= shown.tail)
            fprintf(file, "%s%s", i ? ARROW : "", callers->texts.items[i]);
        else if (i == head)
            fputs(i ? ARROW GAP : GAP, file);
    if (end < callers->texts.count && end != callers->own)
        fputs(ARROW GAP, file);
    buffer_close(&buffer);
    return buffer.data;
}

static bool fits(const struct callers *callers, struct excerpt shown, size_t width)
{
    char *line = join(callers, shown);
    size_t length = strlen(line);
    free(line);
    return length <= width;
}

/* Room goes first to the own frame, then to what that called, then from the place outward. */
static struct excerpt fit(const struct callers *callers, size_t width)
{
    size_t count = callers->texts.count, end = callers->own ? callers->own : MIN(count, 1);
    struct excerpt shown = {0, end - MIN(end, 1), end};
    if (callers->looks_outward && end < count &&
        fits(callers, (struct excerpt){0, shown.tail, end + 1}, width))
        shown.end++;
    while (shown.head < shown.tail || shown.end < count) {
        struct excerpt more = shown;
        if (more.head >= more.tail)
            more.end++;
        else if (more.tail + 1 == end)
            more.tail--;
        else
            more.head++;
        if (!fits(callers, more, width))
            break;
        shown = more;
    }
    return shown;
}

static void callers_deinit(struct callers *callers)
{
    string_list_clear(&callers->texts);
    free(callers->stacks);
}

char *culprit_callers(const struct culprit *culprit, size_t width)
{
    struct callers callers = list_callers(culprit, width);
    char *line = join(&callers, fit(&callers, width));
    callers_deinit(&callers);
    return line;
}

/* The reader cannot tell the stack from others that differ only in what is left out. */
static uint64_t part_shown(const struct culprit *culprit, const struct callers *callers,
                           struct excerpt shown)
{
    if (culprit->part >= culprit->whole || !culprit->peers.part_via)
        return culprit->part;
    struct trail trail = {.tree = culprit->place.tree};
    for (uint32_t i = 0, previous = STACK_EMPTY; i < shown.end; i++) {
        if ((i < shown.head || i >= shown.tail) && callers->stacks[i] != previous &&
            strcmp(callers->texts.items[i], NAMELESS) != 0) {
            previous = callers->stacks[i];
            *MEM_APPEND(trail.frames, trail.count) = trail.tree->nodes[previous].frame;
        }
    }
    uint64_t part = culprit->peers.part_via(&culprit->peers, &trail);
    free(trail.frames);
    return MAX(part, culprit->part);
}

static const char *lead(uint64_t part, uint64_t whole)
{
    return part >= whole ? "from " : part > whole / 2 ? "mostly from " : "partly from ";
}

char *culprit_text(const struct culprit *culprit, size_t width)
{
    width -= strlen(lead(culprit->part, culprit->whole));
    struct callers callers = list_callers(culprit, width);
    struct excerpt shown = fit(&callers, width);
    char *line = join(&callers, shown);
    char *text = mem_format(
        "%s%s", *line ? lead(part_shown(culprit, &callers, shown), culprit->whole) : "", line);
    free(line);
    callers_deinit(&callers);
    return text;
}

void table_culprit(struct table *table, const struct culprit *culprit)
{
    if (table_format(table) != FORMAT_TEXT)
        return;
    char *text = culprit_text(culprit, culprit->looks_outward ? OUTWARD_WIDTH : REMARK_WIDTH);
    table_text(table, text);
    free(text);
}

static void json_frame_member(struct json *json, const char *key, const struct source_frame *frame)
{
    json_begin_object(json, key);
    json_frame(json, frame);
    json_end_object(json);
}

void json_culprit(struct json *json, const char *key, const struct culprit *culprit)
{
    struct caller_walk walk = callers_from(culprit->place);
    struct source_frame frame;
    json_begin_array(json, key);
    for (bool is_place = true; callers_next(&walk, &frame); is_place = false)
        if (!is_place && frame.type != FRAME_GAP)
            json_frame_member(json, NULL, &frame);
    json_end_array(json);
    frame = frame_at(culprit->own);
    if (culprit->own.stack)
        json_frame_member(json, "own", &frame);
    else
        json_string(json, "own", NULL);
}
