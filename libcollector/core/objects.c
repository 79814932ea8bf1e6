#include "libcollector/core/objects.h"

#include "libcollector/core/events.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/core/segments.h"
#include "libcollector/core/spare_table.h"
#include "libcollector/unwind/rules.h"

#include <sys/auxv.h>

struct object {
    struct object *next;
    const struct link_map *loaded_as; /* NULL once unloaded */
    uintptr_t start, end;
    uint64_t identity; /* 0 once other code has taken its place */
    uint32_t published_generation;
    bool has_sought_spare_table;
    struct eh_table spare_table;
    size_t code_count;
    uintptr_t code[SEGMENTS_MAX];
};

struct code_epoch code_epoch;
static struct object *objects;

static struct object *first_object(void)
{
    return __atomic_load_n(&objects, __ATOMIC_ACQUIRE);
}

static const struct link_map *loaded_as(const struct object *object)
{
    return __atomic_load_n(&object->loaded_as, __ATOMIC_ACQUIRE);
}

static bool holds(const struct object *object, uintptr_t address)
{
    return loaded_as(object) && address - object->start < object->end - object->start;
}

static struct object *find_loaded(uintptr_t address)
{
    struct object *object = first_object();
    while (object && !holds(object, address))
        object = object->next;
    return object;
}

static void publish(struct object *object)
{
    if (object->published_generation != process.generation)
        segments_publish(object->loaded_as, object->start);
    object->published_generation = process.generation;
}

/* Returns a record to use again. The same library back at its old address keeps its stacks. */
static struct object *displace_unloaded(const struct object *arrival)
{
    struct object *spare = NULL;
    for (struct object *old = objects; old; old = old->next) {
        if (old->loaded_as)
            continue;
        if (old->identity && old->start < arrival->end && arrival->start < old->end) {
            if (old->identity != arrival->identity) {
                __atomic_add_fetch(&code_epoch.seed, 1, __ATOMIC_SEQ_CST);
                __atomic_add_fetch(&code_epoch.number, 1, __ATOMIC_SEQ_CST);
            }
            old->identity = 0;
        }
        if (!old->identity)
            spare = old;
    }
    return spare;
}

static struct object *add(const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    struct object arrival = {.start = segments_start(found), .end = (uintptr_t)found->dlfo_map_end};
    arrival.identity = segments_identity(map, arrival.start) | 1;
    arrival.code_count = segments_of(map, arrival.start, &arrival.end, arrival.code);
    rules_forget_generated(arrival.start, arrival.end);
    struct object *spare = displace_unloaded(&arrival);
    struct object *object = spare ? spare : memory_keep(sizeof *object);
    if (!object)
        return NULL;
    arrival.next = spare ? spare->next : objects;
    *object = arrival;
    __atomic_store_n(&object->loaded_as, map, __ATOMIC_RELEASE);
    if (!spare)
        __atomic_store_n(&objects, object, __ATOMIC_RELEASE);
    publish(object);
    return object;
}

static bool observe(const struct dl_find_object *found)
{
    uintptr_t address = (uintptr_t)found->dlfo_map_end - 1;
    if (find_loaded(address))
        return true;
    uint64_t mask = process_lock();
    bool known = find_loaded(address) || add(found);
    process_unlock(mask);
    return known;
}

static void seek_spare_table(struct object *object)
{
    uint64_t mask = process_lock();
    const struct link_map *map = object->loaded_as;
    const char *path =
        map && !object->has_sought_spare_table ? segments_path(map, object->start) : NULL;
    if (path)
        object->spare_table = spare_table_load(path, object->start, map->l_addr);
    __atomic_store_n(&object->has_sought_spare_table, true, __ATOMIC_RELEASE);
    process_unlock(mask);
}

/* The loader's entry point has no table, and that is not worth a look at its file in each process.
 */
static const struct eh_table *spare_table_of(const struct dl_find_object *found, bool may_load)
{
    if ((uintptr_t)found->dlfo_map_start == getauxval(AT_BASE) || (may_load && !observe(found)))
        return NULL;
    struct object *object = find_loaded((uintptr_t)found->dlfo_map_end - 1);
    if (!object)
        return NULL;
    if (!__atomic_load_n(&object->has_sought_spare_table, __ATOMIC_ACQUIRE)) {
        if (!may_load)
            return NULL;
        seek_spare_table(object);
    }
    return object->spare_table.begin ? &object->spare_table : NULL;
}

void objects_init(void)
{
    rule_spare_table = spare_table_of;
    rule_admits_object = observe;
}

void objects_publish(uintptr_t address)
{
    /* A stack's frames lie in a few of what may be hundreds. */
    static struct object *recent[16];
    struct object **hint = &recent[(address >> 21) % (sizeof recent / sizeof *recent)];
    if (!*hint || !holds(*hint, address))
        *hint = find_loaded(address);
    struct object *object = *hint;
    struct dl_find_object found;
    if (object && object->published_generation == process.generation)
        return;
    if (_dl_find_object((void *)address, &found) != 0)
        return;
    if (object)
        publish(object);
    else
        add(&found);
}

static bool is_gone(const struct object *object)
{
    const struct link_map *map = loaded_as(object);
    struct dl_find_object found;
    return map && (_dl_find_object((void *)(object->code_count ? object->code[0] : object->start),
                                   &found) != 0 ||
                   found.dlfo_link_map != map);
}

static void unload(struct object *object)
{
    __atomic_store_n(&object->loaded_as, NULL, __ATOMIC_RELEASE);
    rules_forget(object->start, object->end);
    spare_table_retire(&object->spare_table);
    __atomic_add_fetch(&code_epoch.number, 1, __ATOMIC_SEQ_CST);
    if (object->published_generation != process.generation)
        return;
    struct exp_text text = events_text();
    for (size_t i = 0; i < object->code_count; i++) {
        exp_xml_event(&text, "unmap", process_elapsed());
        exp_xml_hex(&text, "vaddr", object->code[i]);
        exp_xml_end(&text);
    }
    events_write_map(&text);
}

void objects_check_unloads(void)
{
    for (struct object *object = first_object(); object; object = object->next) {
        if (!is_gone(object))
            continue;
        uint64_t mask = process_lock();
        if (is_gone(object))
            unload(object);
        process_unlock(mask);
    }
}

void objects_forget(void)
{
    uint64_t mask = process_lock();
    for (struct object *object = objects; object; object = object->next)
        if (object->loaded_as)
            unload(object);
    process_unlock(mask);
}
