/* Wrappers of `system` and `popen`, which give the shell whatever `environ` holds. */
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/environment.h"
#include "libcollector/follow/launch.h"
#include "libcollector/follow/wrapped.h"

/* Other threads may be reading a stand-in, or have kept its strings, so it is never unmapped. */
static void *stand_in_room(size_t size)
{
    static void *room;
    static size_t room_size;
    if (size > room_size && (room = memory_map(2 * size)))
        room_size = 2 * size;
    room_size = room ? room_size : 0;
    return room;
}

/* Returns the stand-in that `environ` now is, or NULL if the program's own will do. */
static char **lend_variables(char ***own)
{
    process_ensure_started();
    *own = environ;
    if (!process.tree)
        return NULL;
    bool traced = launch_check_shell();
    if (traced == environment_is_complete(*own))
        return NULL;
    uint64_t mask = process_lock();
    *own = environ;
    void *room =
        traced != environment_is_complete(*own) ? stand_in_room(environment_size(*own)) : NULL;
    char **stand_in = room ? environment_rewrite(*own, traced, room) : NULL;
    if (stand_in)
        environ = stand_in;
    process_unlock(mask);
    return stand_in;
}

static void take_back(char **stand_in, char **own)
{
    if (stand_in && environ == stand_in)
        environ = own;
}

HEAPLEDGER_EXPORT int system(const char *command)
{
    char **own;
    char **stand_in = lend_variables(&own);
    if (!stand_in)
        return wrapped.system(command);
    int status = wrapped.system(command);
    take_back(stand_in, own);
    return status;
}

HEAPLEDGER_EXPORT FILE *popen(const char *command, const char *mode)
{
    char **own;
    char **stand_in = lend_variables(&own);
    if (!stand_in)
        return wrapped.popen(command, mode);
    FILE *stream = wrapped.popen(command, mode);
    take_back(stand_in, own);
    return stream;
}
