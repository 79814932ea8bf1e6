#include "libcollector/modules/live/location.h"

#include "experiments/format/packet.h"
#include "experiments/write/xml.h"
#include "libcollector/modules/live/objects.h"

#include <dlfcn.h>
#include <string.h>

enum { ROOM_PER_FRAME = 1024, SYMBOL_CACHE_BITS = 14 };

struct locator {
    enum naming naming;
    size_t size;
    uint64_t frames[]; /* then the text */
};

/* Named frames that hold a function's name, its object as the file, and the offset as the line. */
static uint64_t symbol_cache[1 << SYMBOL_CACHE_BITS];

struct locator *locator_create(enum naming naming)
{
    size_t size =
        sizeof(struct locator) + statistics.frame_capacity * (sizeof(uint64_t) + ROOM_PER_FRAME);
    struct locator *locator = HOST->map_memory(size);
    if (locator)
        *locator = (struct locator){naming, size};
    return locator;
}

void locator_destroy(struct locator *locator)
{
    HOST->unmap_memory(locator, locator->size);
}

/* Empty if the function is not exported, or its name is not at hand. */
static const char *function_at(const struct code_object *object, uintptr_t address,
                               enum naming naming)
{
    uint64_t *cached = &symbol_cache[address * GOLDEN_RATIO >> (64 - SYMBOL_CACHE_BITS)];
    uint32_t offset = (uint32_t)(address - object->bias), line;
    const char *name, *file;
    if (HOST->describe_frame(exp_stats_load(cached), &name, &file, &line) && line == offset &&
        file && strcmp(file, object->path) == 0)
        return name;
    Dl_info symbol;
    if (naming != NAMING_ASK_LOADER || !objects_is_loaded(object, address) ||
        !dladdr((void *)address, &symbol))
        return "";
    uint64_t frame =
        HOST->name_frame(symbol.dli_sname ? symbol.dli_sname : "", "symbol", object->path, offset);
    __atomic_store_n(cached, frame, __ATOMIC_RELEASE);
    return HOST->describe_frame(frame, &name, &file, &line) ? name : "";
}

static void add_native(struct exp_text *text, uintptr_t address, uint32_t stack, enum naming naming)
{
    const struct code_object *object = objects_find(address, stack);
    const char *function = object ? function_at(object, address, naming) : "";
    if (*function) {
        exp_text_add(text, function);
        exp_text_add(text, " (");
    }
    if (object) {
        const char *slash = strrchr(object->path, '/');
        exp_text_add(text, slash ? slash + 1 : object->path);
        exp_text_add(text, "+");
    }
    exp_text_add(text, "0x");
    exp_text_add_number(text, address - (object ? object->bias : 0), 16, 1);
    if (*function)
        exp_text_add(text, ")");
}

static void add_frame(struct exp_text *text, uint64_t frame, uint32_t stack, enum naming naming)
{
    const char *name, *file;
    uint32_t line;
    if (frame >= EXP_FRAME_UNWIND_FAILED)
        exp_text_add(text, "...");
    else if (HOST->describe_frame(frame, &name, &file, &line))
        exp_text_add(text, name);
    else
        add_native(text, frame, stack, naming);
}

const char *locator_text(struct locator *locator, uint32_t stack)
{
    struct exp_text text = exp_text_in((char *)(locator->frames + statistics.frame_capacity),
                                       statistics.frame_capacity * ROOM_PER_FRAME);
    size_t count = HOST->stack_frames(stack, locator->frames, statistics.frame_capacity);
    for (size_t i = 0; i < count; i++) {
        if (objects_is_profiler(objects_find(locator->frames[i], stack)))
            continue;
        exp_text_add(&text, text.length ? LOCATION_SEPARATOR : "");
        add_frame(&text, locator->frames[i], stack, locator->naming);
    }
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == '\x7f')
            text.data[i] = '?';
    return count ? text.data : "(unknown)";
}

bool location_matches(const char *location, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = location; length && (at = strstr(at, name)); at++)
        if ((at == location || strchr(" (/", at[-1])) && strchr(" )", at[length]))
            return true;
    return false;
}
