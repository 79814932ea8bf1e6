/* Lists that the linker gathers, so that a new verb or view needs only its own file. */
#pragma once

#define REGISTRY_ADD(list, type, id, ...)                                                \
    static const type list##_##id = {__VA_ARGS__};                                       \
    static const type *const list##_##id##_entry __attribute__((used, section(#list))) = \
        &list##_##id

/* Weak, because the linker defines no bounds for an empty list. */
#define REGISTRY_DECLARE(list, type)                                                         \
    extern const type *const list##_begin[] __asm__("__start_" #list) __attribute__((weak)); \
    extern const type *const list##_end[] __asm__("__stop_" #list) __attribute__((weak))

/* `for (REGISTRY_ENTRIES(list, entry))` visits each `*entry`, in no particular order. */
#define REGISTRY_ENTRIES(list, entry)                    \
    __typeof__ (&list##_begin[0])(entry) = list##_begin; \
    (entry) != list##_end;                               \
    (entry)++
