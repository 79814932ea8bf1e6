/* Inside the replay: the shells and small tools that stand in front of the program, as those of
 * pyenv's shims do. */
#pragma once

#include "analyzer/replay/member.h"

/* The process that the user means, behind any such; or NULL if there are only shells. */
const struct exp_process *launchers_find_program(const struct experiment *experiment);
/* As the member ends: tells the model if it is one of them. */
void launchers_book(const struct member *member, const struct exp_process *program);
