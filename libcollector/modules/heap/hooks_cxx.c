/* Every form of operator new and operator delete. No guard is held while a real `new` runs, since
 * it may call a new_handler, whose allocations count, or throw. */
#include "libcollector/modules/heap/hooks_cxx.h"

#include "experiments/format/functions.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/blocks.h"

enum operator_index {
#define INDEX(symbol, ...) INDEX##symbol,
    EXP_NEW_OPERATORS(INDEX) EXP_DELETE_OPERATORS(INDEX)
#undef INDEX
        OPERATOR_COUNT
};

static const char *const symbols[OPERATOR_COUNT] = {
#define NAME(symbol, ...) #symbol,
    EXP_NEW_OPERATORS(NAME) EXP_DELETE_OPERATORS(NAME)
#undef NAME
};

/* Each form has up to two more arguments, in registers, which are passed on unread. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

static struct operator_route {
    enum route route;
    void *function;
} operators[OPERATOR_COUNT];

static bool is_cxx_runtime(const struct link_map *object)
{
    return symbols_defines(object, "_ZSt15get_new_handlerv") &&
           (strstr(object->l_name, "libstdc++") || strstr(object->l_name, "libc++"));
}

void cxx_resolve(void)
{
    /* The runtime's forms call each other, so one replacement can change what all of them do. */
    bool all_are_defaults = !real_calls.shadowed_by;
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        struct definition next =
            symbols_came_late() ? (struct definition){0} : symbols_next(symbols[i]);
        operators[i].function = next.address;
        if (next.object && symbols_defines(next.object, "malloc"))
            operators[i].route = ROUTE_OWN;
        if (symbols_earlier(symbols[i]).object || (next.object && !is_cxx_runtime(next.object)))
            all_are_defaults = false;
    }
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        if (all_are_defaults || !operators[i].function)
            operators[i].route = ROUTE_DIRECT;
        /* A plug-in brings its own, and only the loader knows which of them each caller gets. */
        if (!operators[i].function)
            symbols_hide(symbols[i]);
    }
}

/* As the runtime's own does it. */
ALWAYS_INLINE void *allocate_directly(size_t size, bool is_aligned, size_t alignment)
{
    size += size == 0;
    if (!is_aligned)
        return real_calls.malloc(size);
    size_t rounded = (size + alignment - 1) & -alignment;
    return __builtin_popcountl(alignment) == 1 && rounded >= size
               ? real_calls.aligned_alloc(alignment, rounded)
               : NULL;
}

/* A failure is not recorded: the real operator tries again, through malloc's hook. */
ALWAYS_INLINE void *new_directly(enum exp_entry entry, size_t size, bool is_aligned,
                                 size_t alignment)
{
    if (sampling_passes_over(size))
        return allocate_directly(size, is_aligned, alignment);
    struct request request = request_begin(HOOK_FRAME, entry, size);
    void *block = allocate_directly(size, is_aligned, alignment);
    if (unlikely(!block))
        request.stack = 0;
    return request_end(&request, block);
}

static __attribute__((noinline)) void *new_by_allocator(const void *frame, enum exp_entry entry,
                                                        new_function *function, size_t size,
                                                        size_t second, size_t third)
{
    blocks_forget_last();
    void *block = function(size, second, third);
    if (!blocks_has_recorded(block))
        blocks_record_allocated(frame, entry, size, block);
    return block;
}

ALWAYS_INLINE void *serve_new(const struct operator_route *real_operator, enum exp_entry entry,
                              bool is_aligned, size_t size, size_t second, size_t third)
{
    real_ensure();
    new_function *function = (new_function *)real_operator->function;
    if (real_operator->route == ROUTE_DIRECT) {
        void *block = new_directly(entry, size, is_aligned, second);
        if (likely(block) || !function)
            return block;
    } else if (real_operator->route == ROUTE_OWN) {
        void *block = new_by_allocator(HOOK_FRAME, entry, function, size, second, third);
        KEEP_FRAME();
        return block;
    }
    return function(size, second, third);
}

ALWAYS_INLINE void serve_delete(const struct operator_route *real_operator, enum exp_entry entry,
                                void *block, size_t second, size_t third)
{
    real_ensure();
    delete_function *function = real_operator->route == ROUTE_DIRECT
                                    ? (delete_function *)(void *)real_calls.free
                                    : (delete_function *)real_operator->function;
    if (block && real_operator->route != ROUTE_THROUGH)
        RETURN_RELEASED(entry, block, function(block, second, third));
    function(block, second, third);
}

#define DEFINE_NEW(symbol, entry, is_aligned)                                                    \
    HEAPLEDGER_EXPORT new_function symbol;                                                       \
    void *symbol(size_t size, size_t second, size_t third)                                       \
    {                                                                                            \
        return serve_new(&operators[INDEX##symbol], EXP_ENTRY_##entry, is_aligned, size, second, \
                         third);                                                                 \
    }
EXP_NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(symbol, entry)                                                      \
    HEAPLEDGER_EXPORT delete_function symbol;                                             \
    void symbol(void *block, size_t second, size_t third)                                 \
    {                                                                                     \
        serve_delete(&operators[INDEX##symbol], EXP_ENTRY_##entry, block, second, third); \
    }
EXP_DELETE_OPERATORS(DEFINE_DELETE)
