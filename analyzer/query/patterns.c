#include "analyzer/query/patterns.h"

#include "analyzer/symbols/function_name.h"

#include <fnmatch.h>

typedef bool frame_matcher(const char *pattern, const struct source_frame *frame);

static bool names_function(const char *pattern, const struct source_frame *frame)
{
    return function_name_matches(&(struct string_list){&(char *){(char *)pattern}, 1},
                                 frame->label);
}

static bool names_object(const char *pattern, const struct source_frame *frame)
{
    const char *path = frame->type == FRAME_CODE ? frame->object : frame->file;
    return path && object_matches(pattern, path);
}

static bool subject_matches(const char *pattern, const struct source_frame *frame)
{
    for (const char *rest = frame->file; rest; rest = strchr(rest, '/'), rest += rest != NULL)
        if (fnmatch(pattern, rest, FNM_PATHNAME) == 0)
            return true;
    return names_function(pattern, frame);
}

bool subjects_match(const struct string_list *patterns, const struct source_frame *frame)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (subject_matches(patterns->items[i], frame))
            return true;
    return !patterns->count;
}

static bool matches_any_frame(struct findings *found, const char *pattern, frame_matcher *matches)
{
    struct call_tree *tree = found ? &found->model->tree : NULL;
    struct id_map seen = {0};
    bool any = false;
    for (uint32_t stack = STACK_EMPTY + 1; tree && !any && stack < tree->node_count; stack++) {
        if (id_map_get(&seen, tree->nodes[stack].frame))
            continue;
        id_map_put(&seen, tree->nodes[stack].frame, true);
        struct frame_walk walk = {tree, stack, 0};
        for (struct source_frame frame; walk.stack == stack && frame_walk_next(&walk, &frame);)
            any |= matches(pattern, &frame);
    }
    id_map_clear(&seen);
    return any;
}

static bool matches_any_process(const struct findings *found, const char *pattern)
{
    for (size_t i = 0; found && i < found->model->process_count; i++) {
        const struct model_process *process = &found->model->processes[i];
        if (process_matches(pattern, process->pid, process->lineage, process->command))
            return true;
    }
    return false;
}

void warn_of_unused_patterns(struct findings *found, struct findings *baseline,
                             const struct string_list *subjects)
{
    struct model *model = found->model;
    const struct place_rules *rules = found->outline.rules;
    const struct {
        const char *option, *what;
        const struct string_list *patterns;
        frame_matcher *matches;
    } lists[] = {
        {"function", "function", &model->selection->functions, names_function},
        {"object", "binary or script", &model->selection->objects, names_object},
        {"process", "process", &model->selection->processes, NULL},
        {"alloc-fn", "function", &rules->wrappers, names_function},
        {"no-alloc-fn", "function", &rules->not_wrappers, names_function},
        {"mine", "binary or source path", &rules->mine, own_pattern_matches},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i].patterns->count; j++) {
            const char *pattern = lists[i].patterns->items[j];
            bool is_used =
                lists[i].matches
                    ? matches_any_frame(found, pattern, lists[i].matches) ||
                          matches_any_frame(baseline, pattern, lists[i].matches)
                    : matches_any_process(found, pattern) || matches_any_process(baseline, pattern);
            if (!is_used)
                model_warn(model, "unused_pattern", false, "--%s '%s' matches no %s that allocated",
                           lists[i].option, pattern, lists[i].what);
        }
    }
    for (size_t i = 0; i < subjects->count; i++)
        if (!matches_any_frame(found, subjects->items[i], subject_matches))
            model_warn(model, "no_match", false, "no stack has a function or file '%s'",
                       subjects->items[i]);
}
