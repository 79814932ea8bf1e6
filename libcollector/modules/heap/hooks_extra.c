#include "libcollector/modules/heap/hooks_extra.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/any_function.h"
#include "libcollector/modules/heap/record.h"

#define EXTRA_FUNCTIONS(X) EXP_FURTHER_FUNCTIONS(X) EXP_BRANDED_FUNCTIONS(X)

enum { FIRST = EXP_FUNCTION_free_sized, COUNT = EXP_FIRST_OPERATOR - FIRST };

static struct redirection redirections[COUNT];
static void *heap_visitor;

static __attribute__((noinline)) uintptr_t serve(const void *frame, enum exp_function function,
                                                 const uintptr_t *arguments)
{
    uintptr_t result = 0;
    any_function_serve(&(struct any_call){frame, function, arguments,
                                          redirections[function - FIRST].original, heap_visitor},
                       &result);
    return result;
}

#define DEFINE_WRAPPER(name, ...)                                                                 \
    static uintptr_t wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                                 uintptr_t f)                                                     \
    {                                                                                             \
        const uintptr_t arguments[] = {a, b, c, d, e, f};                                         \
        uintptr_t result = serve(HOOK_FRAME, EXP_FUNCTION_##name, arguments);                     \
        KEEP_FRAME();                                                                             \
        return result;                                                                            \
    }
EXTRA_FUNCTIONS(DEFINE_WRAPPER)

/* Only the allocator that serves malloc is hooked this way: its blocks may be given to `free`. */
void extra_redirect(void)
{
#define DESCRIBE(name, ...)                     \
    redirections[EXP_FUNCTION_##name - FIRST] = \
        (struct redirection){#name, (void *)wrap_##name, NULL};
    EXTRA_FUNCTIONS(DESCRIBE)
#undef DESCRIBE
    heap_visitor = symbols_next(EXP_HEAP_VISITOR).address;
    symbols_redirect(symbols_next("malloc").object, redirections, COUNT);
}
