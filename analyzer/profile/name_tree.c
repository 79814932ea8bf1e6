#include "analyzer/profile/name_tree.h"

#include <stdlib.h>
#include <string.h>

/* Labels are interned, so most are found by their address. */
static uint32_t name_number(struct name_tree *tree, const char *label)
{
    uint64_t number = id_map_get(&tree->name_numbers, (uintptr_t)label);
    if (!number) {
        number = string_set_add(&tree->names, label) + 1;
        id_map_put(&tree->name_numbers, (uintptr_t)label, number);
    }
    return (uint32_t)(number - 1);
}

static uint32_t file_number(struct name_tree *tree, const char *path)
{
    uint64_t number = id_map_get(&tree->file_numbers, (uintptr_t)path);
    if (!number) {
        char *name = mem_format("[%s]", basename(path));
        number = string_set_add(&tree->names, name) + 1;
        id_map_put(&tree->file_numbers, (uintptr_t)path, number);
        free(name);
    }
    return (uint32_t)(number - 1);
}

void name_tree_init(struct name_tree *tree, struct outline *outline, bool abridged)
{
    *tree = (struct name_tree){.outline = outline, .abridged = abridged};
    MEM_APPEND(tree->nodes, tree->node_count)->name = name_number(tree, "[all]");
}

void name_tree_deinit(struct name_tree *tree)
{
    free(tree->nodes);
    string_set_clear(&tree->names);
    id_map_clear(&tree->node_numbers);
    id_map_clear(&tree->name_numbers);
    id_map_clear(&tree->file_numbers);
}

static uint32_t child(struct name_tree *tree, uint32_t parent, uint32_t name)
{
    uint64_t key = (uint64_t)parent << 32 | name, node = id_map_get(&tree->node_numbers, key);
    if (!node) {
        node = tree->node_count;
        *MEM_APPEND(tree->nodes, tree->node_count) = (struct name_node){parent, name};
        id_map_put(&tree->node_numbers, key, node);
    }
    return (uint32_t)node;
}

/* The depth of the innermost script or Java frame, or else the path's end. */
static size_t script_depth(const struct outline *outline, struct path path)
{
    if (!path.has_script)
        return path.end;
    size_t depth = path.place;
    while (depth < path.end && outline->lines[path.lines[depth]].frame.type != FRAME_NAMED)
        depth++;
    return depth;
}

uint32_t name_tree_node(struct name_tree *tree, uint32_t site)
{
    struct path path = outline_path(tree->outline, site);
    size_t script = tree->abridged ? script_depth(tree->outline, path) : path.end;
    uint32_t node = NAME_ROOT;
    for (size_t depth = path.end; depth-- > path.place;) {
        const struct source_frame *frame = &tree->outline->lines[path.lines[depth]].frame;
        if (depth > script && (frame->type == FRAME_CODE || frame->type == FRAME_UNMAPPED))
            continue;
        bool merges = tree->abridged && depth > path.place && !frame->function && frame->object;
        uint32_t name = merges ? file_number(tree, frame->object) : name_number(tree, frame->label);
        if (!merges || tree->nodes[node].name != name)
            node = child(tree, node, name);
    }
    return node;
}
