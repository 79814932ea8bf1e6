#include "analyzer/model/selection.h"

#include "analyzer/symbols/function_name.h"
#include "experiments/base/buffer.h"
#include "experiments/base/quantity.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { FRAME_SEEN = 1, HAS_FUNCTION = 2, HAS_OBJECT = 4 };

static bool parse_threads(struct selection *selection, struct exp_error *error)
{
    for (size_t i = 0; i < selection->threads.count; i++) {
        uint64_t id;
        if (!quantity_parse_id(selection->threads.items[i], &id))
            return exp_fail(error, "--thread needs a number from the view threads, not '%s'",
                            selection->threads.items[i]);
        id_map_put(&selection->thread_ids, id, true);
    }
    return true;
}

bool selection_prepare(struct selection *selection, struct exp_error *error)
{
    if (selection->at && selection->to)
        return exp_fail(error, "--at and --to both end the window; give one of them");
    selection->most_size = UINT64_MAX;
    if (selection->size && !quantity_parse_range(selection->size, quantity_parse_size,
                                                 &selection->least_size, &selection->most_size))
        return exp_fail(error, "--size needs a size or a range such as 64, 1K-4K or 1M-, not '%s'",
                        selection->size);
    for (size_t i = 0; i < selection->ranks.count; i++) {
        uint64_t least, most;
        if (!quantity_parse_range(selection->ranks.items[i], quantity_parse_id, &least, &most))
            return exp_fail(error, "--rank needs a number or a range such as 0-3, not '%s'",
                            selection->ranks.items[i]);
    }
    for (size_t i = 0; i < selection->suppression_files.count; i++)
        if (!suppressions_read(&selection->suppressions, selection->suppression_files.items[i],
                               error))
            return false;
    return parse_threads(selection, error);
}

void selection_deinit(struct selection *selection)
{
    string_list_clear(&selection->functions);
    string_list_clear(&selection->objects);
    string_list_clear(&selection->threads);
    string_list_clear(&selection->processes);
    string_list_clear(&selection->ranks);
    string_list_clear(&selection->suppression_files);
    id_map_clear(&selection->thread_ids);
    suppressions_deinit(&selection->suppressions);
}

bool selection_hides_blocks(const struct selection *selection)
{
    return selection->functions.count || selection->objects.count || selection->threads.count ||
           selection->size || selection->from;
}

void option_words_add(struct string_list *words, const char *option, const char *value)
{
    if (!value)
        return;
    string_list_add(words, option);
    string_list_add(words, value);
}

void option_words_add_each(struct string_list *words, const char *option,
                           const struct string_list *values)
{
    for (size_t i = 0; i < values->count; i++)
        option_words_add(words, option, values->items[i]);
}

struct string_list selection_words(const struct selection *selection)
{
    struct string_list words = {0};
    option_words_add_each(&words, "--function", &selection->functions);
    option_words_add_each(&words, "--object", &selection->objects);
    option_words_add_each(&words, "--thread", &selection->threads);
    option_words_add_each(&words, "--process", &selection->processes);
    option_words_add_each(&words, "--rank", &selection->ranks);
    option_words_add(&words, "--size", selection->size);
    option_words_add(&words, "--from", selection->from);
    option_words_add(&words, "--to", selection->to);
    option_words_add(&words, "--at", selection->at);
    return words;
}

char *selection_describe(const struct selection *selection)
{
    struct string_list words = selection_words(selection);
    struct buffer buffer;
    FILE *file = buffer_open(&buffer);
    for (size_t i = 0; i < words.count; i++)
        fprintf(file, "%s%s", i ? " " : "", words.items[i]);
    buffer_close(&buffer);
    string_list_clear(&words);
    return buffer.data;
}

bool selection_has_rank(const struct selection *selection, int rank)
{
    for (size_t i = 0; rank != EXP_NO_RANK && i < selection->ranks.count; i++) {
        uint64_t least, most;
        if (quantity_parse_range(selection->ranks.items[i], quantity_parse_id, &least, &most) &&
            least <= (uint64_t)rank && (uint64_t)rank <= most)
            return true;
    }
    return !selection->ranks.count;
}

static bool path_matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, 0) == 0 || fnmatch(pattern, basename(path), 0) == 0;
}

bool object_matches(const char *pattern, const char *path)
{
    size_t length = strlen(pattern);
    return path_matches(pattern, path) ||
           (strncmp(basename(path), pattern, length) == 0 && basename(path)[length] == '.');
}

char *command_program(const char *command)
{
    bool quoted = command[0] == '\'';
    return mem_substring(command + quoted, strcspn(command + quoted, quoted ? "'" : " "));
}

bool process_matches(const char *wanted, uint32_t pid, const char *lineage, const char *command)
{
    uint64_t number;
    if (quantity_parse_id(wanted, &number))
        return number == pid;
    char *program = command_program(command);
    bool found = fnmatch(wanted, lineage, 0) == 0 || path_matches(wanted, program);
    free(program);
    return found;
}

bool selection_has_process(const struct selection *selection, const struct exp_process *process)
{
    for (size_t i = 0; i < selection->processes.count; i++)
        if (process_matches(selection->processes.items[i], process->pid, process->lineage,
                            process->command))
            return true;
    return !selection->processes.count;
}

bool selection_has_packet(const struct selection *selection, const Heap_packet *packet)
{
    return (!selection->size ||
            (selection->least_size <= packet->size && packet->size <= selection->most_size)) &&
           (!selection->threads.count || id_map_get(&selection->thread_ids, packet->thread));
}

static bool has_object(const struct selection *selection, const char *path)
{
    for (size_t i = 0; i < selection->objects.count; i++)
        if (object_matches(selection->objects.items[i], path))
            return true;
    return false;
}

static uint64_t examine_frame(const struct selection *selection, struct call_tree *tree,
                              uint32_t stack)
{
    const struct frame *frame = stack_frame(tree, stack);
    const char *path = frame->type == FRAME_CODE ? tree->objects[frame->object].path : frame->file;
    uint64_t found = FRAME_SEEN | (path && has_object(selection, path) ? HAS_OBJECT : 0);
    struct frame_walk walk = {tree, stack, 0};
    for (struct source_frame source;
         selection->functions.count && walk.stack == stack && frame_walk_next(&walk, &source);)
        if (function_name_matches(&selection->functions, source.label))
            found |= HAS_FUNCTION;
    return found;
}

bool selection_has_stack(const struct selection *selection, struct call_tree *tree, uint32_t stack,
                         struct id_map *known)
{
    uint64_t missing = (selection->functions.count ? HAS_FUNCTION : 0) |
                       (selection->objects.count ? HAS_OBJECT : 0);
    for (; missing && stack != STACK_EMPTY; stack = tree->nodes[stack].caller) {
        uint64_t found = id_map_get(known, tree->nodes[stack].frame);
        if (!found) {
            found = examine_frame(selection, tree, stack);
            id_map_put(known, tree->nodes[stack].frame, found);
        }
        missing &= ~found;
    }
    return !missing;
}
