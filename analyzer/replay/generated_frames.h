/* Turns addresses in one process's generated code into named frames. */
#pragma once

#include "analyzer/model/call_tree.h"
#include "analyzer/replay/pedigree.h"
#include "experiments/read/generated_code.h"

/* Start with `tree` and `process` set. */
struct generated_frames {
    struct call_tree *tree;
    struct exp_process *process;
    struct exp_generated_code *own;
    struct pedigree pedigree;
    struct id_map frames; /* code without lines -> 1 + its frame */
};

void generated_frames_deinit(struct generated_frames *generated);

/* Where an address lies. A perf map does not overrule a binary that has unwind tables. */
enum code_home { CODE_IN_NO_FILE, CODE_WITHOUT_TABLE, CODE_WITH_TABLE };

/* False if it had no name at that time. Lowers `*valid_until` to when the answer may change. */
bool generated_frames_find(struct generated_frames *generated, uint64_t address,
                           enum code_home home, uint64_t time, uint32_t *frame,
                           uint64_t *valid_until);
