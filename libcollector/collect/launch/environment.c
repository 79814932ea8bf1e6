#include "libcollector/collect/launch/environment.h"

#include "experiments/base/memory.h"
#include "experiments/format/layout.h"
#include "experiments/read/preload.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define SEPARATORS ": "

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        fail("cannot set %s: %s", name, strerror(errno));
}

static bool list_has(const char *list, const char *entry, size_t entry_length)
{
    while (*list) {
        size_t length = strcspn(list, SEPARATORS);
        if (length == entry_length && memcmp(list, entry, length) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

static void remove_from_preload(const char *unwanted)
{
    const char *list = getenv(PRELOAD_VARIABLE);
    if (!list)
        return;
    char *kept = mem_zeroed(1, strlen(list) + 1);
    while (*list) {
        size_t length = strcspn(list, SEPARATORS), step = length + (list[length] != '\0');
        if (!list_has(unwanted, list, length))
            strncat(kept, list, step);
        list += step;
    }
    if (*kept)
        set_variable(PRELOAD_VARIABLE, kept);
    else
        unsetenv(PRELOAD_VARIABLE);
    free(kept);
}

void environment_leave_outer_run(void)
{
    const char *outer = getenv(EXP_PATH_VARIABLE);
    char *preload = outer ? exp_read_preload(outer) : NULL;
    if (preload)
        remove_from_preload(preload);
    free(preload);
    unsetenv(EXP_PATH_VARIABLE);
    unsetenv(EXP_ANCHOR_VARIABLE);
    unsetenv(EXP_PARENT_VARIABLE);
}

void environment_enter_run(const char *experiment, const char *anchor, const char *preload)
{
    const char *own = getenv(PRELOAD_VARIABLE);
    char *list = own && *own ? mem_format("%s:%s", preload, own) : NULL;
    set_variable(PRELOAD_VARIABLE, list ? list : preload);
    free(list);
    set_variable(EXP_PATH_VARIABLE, experiment);
    set_variable(EXP_ANCHOR_VARIABLE, anchor);
}
