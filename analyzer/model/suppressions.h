/* Rules in LeakSanitizer's format, `leak:PATTERN`, for leaks that are known and accepted. */
#pragma once

#include "analyzer/model/call_tree.h"

/* Starts zeroed. */
struct suppressions {
    struct string_set patterns;
};

/* Adds a file's rules. The file may be a pipe. */
bool suppressions_read(struct suppressions *suppressions, const char *path,
                       struct exp_error *error);
void suppressions_deinit(struct suppressions *suppressions);

/* 1 + the number of the rule that matches a function, file or object of the stack, or 0. `known`
 * remembers frames of this tree between calls. */
size_t suppressions_match(const struct suppressions *suppressions, struct call_tree *tree,
                          uint32_t stack, struct id_map *known);
