#include "libcollector/collect/launch/title.h"

#include "experiments/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

/* The kernel lays the arguments end to end. */
static char *room;
static size_t room_size;

char **title_prepare(int count, char **arguments)
{
    char **copies = mem_zeroed((size_t)count + 1, sizeof *copies);
    room = arguments[0];
    for (int i = 0; i < count; i++) {
        copies[i] = mem_string(arguments[i]);
        if (arguments[i] == room + room_size)
            room_size += strlen(arguments[i]) + 1;
    }
    return copies;
}

void title_set(const char *name)
{
    prctl(PR_SET_NAME, name);
    memset(room, 0, room_size);
    snprintf(room, room_size, "%s", name);
}
