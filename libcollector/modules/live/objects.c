#include "libcollector/modules/live/objects.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/syscall.h"
#include "libcollector/modules/live/store.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static const struct code_object *objects;

static const char *executable_path(void)
{
    static char path[EXP_PATH_SIZE];
    if (*path || EXP_SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1) > 0)
        return path;
    return (const char *)getauxval(AT_EXECFN);
}

static bool covers(const struct code_object *object, uintptr_t address)
{
    return object && address - object->start < object->end - object->start;
}

const struct code_object *objects_find(uintptr_t address, uint32_t stack)
{
    const struct code_object *found = NULL;
    for (const struct code_object *object = __atomic_load_n(&objects, __ATOMIC_ACQUIRE);
         object && (!found || found->first_stack > stack); object = object->older)
        if (covers(object, address))
            found = object;
    return found;
}

static const char *path_of(const struct link_map *map)
{
    return *map->l_name ? map->l_name : executable_path();
}

static bool is_same(const struct code_object *object, const struct link_map *map)
{
    return object && object->bias == map->l_addr && strcmp(object->path, path_of(map)) == 0;
}

static const struct code_object *add(const struct dl_find_object *found, uint32_t stack)
{
    const char *path = path_of(found->dlfo_link_map);
    size_t length = strlen(path);
    uint64_t offset, mask = HOST->lock();
    struct code_object *object = store_take(sizeof *object + length + 1, &offset);
    if (object) {
        *object = (struct code_object){objects, (uintptr_t)found->dlfo_map_start,
                                       (uintptr_t)found->dlfo_map_end, found->dlfo_link_map->l_addr,
                                       stack};
        memcpy(object->path, path, length + 1);
        __atomic_store_n(&objects, object, __ATOMIC_RELEASE);
    }
    HOST->unlock(mask);
    return object;
}

static const struct code_object *note(uintptr_t address, uint32_t stack)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return NULL;
    const struct code_object *object = objects_find(address, stack);
    return is_same(object, found.dlfo_link_map) && covers(object, address) ? object
                                                                           : add(&found, stack);
}

void objects_note_stack(struct heapledger_lane *lane, uint32_t stack)
{
    size_t count;
    const uint64_t *frames = HOST->last_frames(lane, &count);
    const struct code_object *object = NULL;
    for (size_t i = 0; i < count; i++)
        if (!covers(object, frames[i]))
            object = note(frames[i], stack);
}

bool objects_is_loaded(const struct code_object *object, uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 && is_same(object, found.dlfo_link_map);
}

bool objects_is_profiler(const struct code_object *object)
{
    struct dl_find_object self;
    if (!object || _dl_find_object((void *)&objects, &self) != 0)
        return false;
    const char *own = self.dlfo_link_map->l_name, *slash = strrchr(own, '/');
    size_t length = slash ? (size_t)(slash + 1 - own) : 0;
    return length && strncmp(object->path, own, length) == 0 && !strchr(object->path + length, '/');
}

void objects_detach(void)
{
    objects = NULL;
}
