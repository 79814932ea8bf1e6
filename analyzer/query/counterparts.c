/* Functions match by name. Namesakes are told apart by as much of their files' paths as it takes,
 * and lambdas by their order rather than by the compiler's numbers. */
#include "analyzer/query/counterparts.h"

#include <ctype.h>
#include <stdlib.h>

struct candidate {
    const char *stem; /* the name without numbers, interned */
    const char *label, *file;
    const char *end; /* of the file's path */
    enum side side;
    uint32_t line;
    bool is_same_build;
};

struct matcher {
    struct string_set texts;
    uint32_t **numbers;
    uint32_t next_number;
};

static bool has_same_build(const struct call_tree *tree, const struct call_tree *other,
                           const char *path)
{
    for (size_t i = 0; i < tree->object_count; i++)
        for (size_t j = 0; tree->objects[i].path == path && j < other->object_count; j++)
            if (*tree->objects[i].build_id &&
                strcmp(tree->objects[i].build_id, other->objects[j].build_id) == 0)
                return true;
    return false;
}

/* Such as `{lambda()#2}`, `{closure#0}`, `$_1`, `'lambda0'`, `lambda$run$3` and `Shop$1`. */
static char *without_numbers(const char *name)
{
    static const char *const leads[] = {"#", "$", "$_", "'lambda", "'unnamed"};
    char *stem = mem_string(name), *to = stem;
    for (const char *from = name; *from;) {
        bool is_number = false;
        for (size_t i = 0; isdigit((unsigned char)*from) && i < COUNT_OF(leads); i++) {
            size_t length = strlen(leads[i]);
            is_number |=
                (size_t)(from - name) >= length && !memcmp(from - length, leads[i], length);
        }
        if (is_number)
            from += strspn(from, "0123456789");
        else
            *to++ = *from++;
    }
    *to = '\0';
    return stem;
}

/* An offset means nothing in another build, so there a frame without a name is just its binary. */
static struct candidate describe(struct matcher *matcher, struct findings *const *sides,
                                 enum side side, uint32_t line)
{
    const struct source_frame *frame = &sides[side]->outline.lines[line].frame;
    bool is_same_build = frame->object && has_same_build(&sides[side]->model->tree,
                                                         &sides[!side]->model->tree, frame->object);
    const char *label = frame->function || is_same_build ? frame->label
                        : frame->object                  ? basename(frame->object)
                                                         : "";
    char *stem = is_same_build ? mem_string(label) : without_numbers(label);
    struct candidate candidate = {.stem = string_set_intern(&matcher->texts, stem),
                                  .label = label,
                                  .file = frame->file ? frame->file : "",
                                  .side = side,
                                  .line = line,
                                  .is_same_build = is_same_build};
    free(stem);
    return candidate;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->stem != b->stem)
        return a->stem < b->stem ? -1 : 1;
    int order = a->end == b->end ? 0 : strcmp(a->end, b->end);
    order = order ? order : (int)a->side - (int)b->side;
    return order ? order : strverscmp(a->label, b->label);
}

static const char *last_components(const char *path, size_t count)
{
    const char *start = strchr(path, '\0');
    while (count && start > path)
        count -= *--start == '/';
    return start > path ? start + (*start == '/') : path;
}

/* Sorts namesakes by the shortest ends of their paths that tell the files of each side apart. */
static void sort_by_files(struct candidate *group, size_t count)
{
    for (size_t length = group->is_same_build;; length++) {
        for (size_t i = 0; i < count; i++)
            group[i].end = last_components(group[i].file, length);
        qsort(group, count, sizeof *group, compare_candidates);
        bool is_ambiguous = false;
        for (const struct candidate *next = group + 1; next < group + count; next++)
            is_ambiguous |= next->side == next[-1].side && !strcmp(next->end, next[-1].end) &&
                            strcmp(next->file, next[-1].file) != 0;
        if (!is_ambiguous)
            return;
    }
}

/* They share a stem and a file. If a lambda was added or removed, all count as one function. */
static void number_in_order(struct matcher *matcher, const struct candidate *group, size_t count)
{
    uint32_t names[SIDE_COUNT] = {0};
    for (const struct candidate *next = group; next < group + count; next++) {
        names[next->side] += !names[next->side] || strcmp(next->label, next[-1].label) != 0;
        matcher->numbers[next->side][next->line] = matcher->next_number + names[next->side];
    }
    bool pairs_up = names[SIDE_OLD] == names[SIDE_NEW] || !names[SIDE_OLD] || !names[SIDE_NEW];
    for (const struct candidate *next = group; !pairs_up && next < group + count; next++)
        matcher->numbers[next->side][next->line] = matcher->next_number + 1;
    matcher->next_number += MAX(names[SIDE_OLD], names[SIDE_NEW]);
}

static void number_namesakes(struct matcher *matcher, struct candidate *group, size_t count)
{
    sort_by_files(group, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(group[end].end, group[first].end) == 0)
            end++;
        number_in_order(matcher, group + first, end - first);
    }
}

void counterparts_find(struct findings *const sides[SIDE_COUNT], uint32_t *numbers[SIDE_COUNT])
{
    struct matcher matcher = {.numbers = numbers};
    struct candidate *all = NULL;
    size_t count = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        numbers[side] = mem_zeroed(sides[side]->outline.line_count, sizeof **numbers);
        for (uint32_t line = 0; line < sides[side]->outline.line_count; line++)
            *MEM_APPEND(all, count) = describe(&matcher, sides, side, line);
    }
    if (all)
        qsort(all, count, sizeof *all, compare_candidates);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].stem == all[first].stem)
            end++;
        number_namesakes(&matcher, all + first, end - first);
    }
    free(all);
    string_set_clear(&matcher.texts);
}
