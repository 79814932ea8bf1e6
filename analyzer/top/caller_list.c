#include "analyzer/top/caller_list.h"

#include "analyzer/output/frames.h"
#include "analyzer/top/glyphs.h"
#include "analyzer/top/terminal.h"

#include <stdlib.h>

/* However deep a branch lies, its names keep so many columns. */
enum { LEAST_NAMES_WIDTH = 26, INDENT = 2, MARGIN = 3 };

void caller_list_init(struct caller_list *list, uint32_t place)
{
    caller_tree_init(&list->tree, place);
    list->scroll = (struct scroll){0};
}

void caller_list_deinit(struct caller_list *list)
{
    caller_tree_deinit(&list->tree);
}

void caller_list_update(struct caller_list *list, const struct watch *watch, enum order order)
{
    const struct caller_tree *tree = &list->tree;
    struct scroll *scroll = &list->scroll;
    caller_tree_update(&list->tree, watch, order);
    scroll_fit(scroll, tree->line_count, (int)scroll->height);
    /* A line that was folded away leaves the selection to its nearest callee. */
    for (uint32_t node = scroll->is_held ? scroll->held_id : PATH_ROOT; node != PATH_ROOT;
         node = tree->paths.nodes[node].parent) {
        for (size_t i = 0; i < tree->line_count; i++) {
            if (tree->lines[i].node == node) {
                scroll->selected = i;
                return;
            }
        }
    }
}

static void draw_line(const struct caller_tree *tree, const struct grid *grid, int y,
                      struct caller_line line, bool is_selected)
{
    static const char *const signs[] = {
        [FOLD_NEEDLESS] = "-", [FOLD_CLOSED] = "+", [FOLD_OPEN] = "-"};
    const struct caller_branch *branch = &tree->branches[line.branch];
    bool is_first = line.node == branch->row.id;
    bool is_own = caller_tree_is_own(tree, grid->watch->found, line.node);
    unsigned style = grid_draw_row(grid, y, is_first ? &branch->row : NULL, is_selected);
    int deepest = MAX(grid->name_left, terminal_width() - LEAST_NAMES_WIDTH);
    int x = MIN(grid->name_left + INDENT * (int)branch->depth, deepest);
    terminal_put(y, x, style, is_first ? signs[branch->fold] : "");
    terminal_put(y, x + 1, style, is_own ? "*" : "");
    struct source_frame frame = caller_tree_frame(tree, grid->watch->found, line.node);
    grid_draw_frame(y, x + 2, style | (is_own ? STYLE_BOLD : 0), &frame);
}

/* What the row has no room for. A long path loses its outer folders. */
static char *whereabouts(const struct source_frame *frame)
{
    char *location = frame_location(frame, true);
    bool adds_object = frame->file && frame->object;
    char *text = mem_format("%s%s%s%s", *location || !frame->object ? location : frame->object,
                            frame->inlined ? ", inlined" : "", adds_object ? " in " : "",
                            adds_object ? basename(frame->object) : "");
    const char *rest = text, *slash;
    while (glyphs_width(rest) > terminal_width() - 2 * MARGIN && (slash = strchr(rest + 1, '/')))
        rest = slash;
    char *shortened = mem_format("%s%s", rest == text ? "" : "...", rest);
    free(text);
    free(location);
    return shortened;
}

void caller_list_draw(struct caller_list *list, struct grid *grid)
{
    const struct caller_tree *tree = &list->tree;
    struct scroll *scroll = &list->scroll;
    uint32_t stacks = grid->watch->places.places[tree->place].site_count;
    char *title =
        mem_format("Callers, %s stack%s (*own code)", text_count(stacks).text, text_plural(stacks));
    grid_begin(grid, title);
    free(title);
    scroll_fit(scroll, tree->line_count, grid->row_count);
    if (!scroll->count)
        return;
    for (size_t i = scroll->first; i < MIN(scroll->count, scroll->first + scroll->height); i++)
        draw_line(tree, grid, grid->first_row + (int)(i - scroll->first), tree->lines[i],
                  i == scroll->selected);
    struct caller_line line = tree->lines[scroll->selected];
    struct source_frame frame = caller_tree_frame(tree, grid->watch->found, line.node);
    char *text = whereabouts(&frame);
    grid_draw_remarks(grid, &tree->branches[line.branch].row, text);
    free(text);
}

bool caller_list_press(struct caller_list *list, int key)
{
    struct caller_tree *tree = &list->tree;
    struct scroll *scroll = &list->scroll;
    if (!tree->line_count)
        return false;
    bool has_moved = scroll_by_key(scroll, key);
    struct caller_line line = tree->lines[scroll->selected];
    const struct caller_branch *branch = &tree->branches[line.branch];
    scroll->held_id = line.node;
    if (has_moved)
        return false;
    if (key == 'e')
        caller_tree_reset_folds(tree, !tree->opens_all);
    else if (key == PRESS_ENTER)
        caller_tree_fold(tree, branch, branch->fold == FOLD_OPEN ? FOLD_CLOSED : FOLD_OPEN);
    else if (key == PRESS_RIGHT)
        caller_tree_fold(tree, branch, FOLD_OPEN);
    else
        return false;
    scroll->is_held = true;
    return true;
}
