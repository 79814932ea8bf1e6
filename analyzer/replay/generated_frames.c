#include "analyzer/replay/generated_frames.h"

#include "analyzer/symbols/generated_name.h"

#include <stdlib.h>
#include <sys/param.h>

void generated_frames_deinit(struct generated_frames *generated)
{
    exp_generated_code_destroy(generated->own);
    pedigree_deinit(&generated->pedigree);
    id_map_clear(&generated->frames);
}

static struct exp_code_answer ask(struct exp_generated_code **table,
                                  const struct exp_process *process, uint64_t address,
                                  uint64_t time)
{
    if (!*table)
        *table = exp_generated_code_create(process->directory, process->run_time);
    exp_generated_code_refresh(*table, process->running ? process->experiment->refresh_time : 0);
    return exp_generated_code_find(*table, address, time);
}

/* A forked child runs the code that its ancestors had at the fork. */
static void ask_ancestors(struct generated_frames *generated, uint64_t address,
                          struct exp_code_answer *answer)
{
    struct exp_process *child = generated->process, *parent;
    for (size_t left = child->experiment->process_count;
         left-- > 0 && (!answer->code || answer->is_late) &&
         (parent = pedigree_parent(&generated->pedigree, child));
         child = parent) {
        struct exp_code_answer older =
            ask(&parent->code_for_children, parent, address, pedigree_fork_time(parent, child));
        older.valid_until = answer->valid_until;
        if (older.code && (!answer->code || !older.is_late))
            *answer = older;
    }
}

static uint32_t make_frame(struct call_tree *tree, const struct exp_code_answer *answer,
                           uint32_t line, bool lacks_table)
{
    const struct exp_code *code = answer->code;
    struct generated_name name = generated_name_parse(code->name);
    if (answer->rival) {
        struct generated_name other = generated_name_parse(answer->rival->name);
        if (strcmp(name.function, other.function) != 0) {
            char *both = mem_format("%s or %s", name.function, other.function);
            free(name.function);
            free(name.file);
            name = (struct generated_name){both, NULL, 0, name.is_script};
        }
        free(other.function);
        free(other.file);
    }
    uint32_t frame =
        call_tree_frame_named(tree, name.function, name.is_script ? "script" : "generated",
                              code->file ? code->file : name.file, line ? line : name.line);
    tree->frames[frame].lacks_table |= lacks_table;
    free(name.function);
    free(name.file);
    return frame;
}

bool generated_frames_find(struct generated_frames *generated, uint64_t address,
                           enum code_home home, uint64_t time, uint32_t *frame,
                           uint64_t *valid_until)
{
    struct exp_process *process = generated->process;
    struct exp_code_answer answer = ask(&generated->own, process, address, time);
    if (home != CODE_WITH_TABLE)
        ask_ancestors(generated, address, &answer);
    else if (!answer.code || answer.code->is_from_perf_map)
        answer.code = NULL;
    if (process->running && (answer.code || home == CODE_IN_NO_FILE))
        answer.valid_until = MIN(answer.valid_until, MAX(time, process->experiment->refresh_time));
    *valid_until = MIN(*valid_until, answer.valid_until);
    if (!answer.code)
        return false;
    uint32_t line = exp_code_line_at(answer.code, address);
    bool is_plain = !line && !answer.rival;
    uint64_t known = is_plain ? id_map_get(&generated->frames, (uintptr_t)answer.code) : 0;
    *frame = known ? (uint32_t)(known - 1)
                   : make_frame(generated->tree, &answer, line, home != CODE_WITH_TABLE);
    if (is_plain && !known)
        id_map_put(&generated->frames, (uintptr_t)answer.code, *frame + UINT64_C(1));
    return true;
}
