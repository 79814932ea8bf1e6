#include "experiments/read/preload.h"

#include "experiments/base/memory.h"
#include "experiments/format/control.h"
#include "experiments/format/layout.h"
#include "experiments/read/files.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_SIZE = 256 * 1024 };

char *exp_read_preload(const char *directory)
{
    int file = exp_open_in(directory, EXP_TREE_FILE);
    if (file < 0)
        return NULL;
    char *parameters = mem_zeroed(1, MAX_TEXT_SIZE + 2);
    exp_read_at(file, parameters, MAX_TEXT_SIZE, sizeof(struct exp_tree));
    exp_close_file(file);
    const char *text = parameters + strlen(parameters) + 1;
    char *preload = *text ? mem_string(text) : NULL;
    free(parameters);
    return preload;
}
