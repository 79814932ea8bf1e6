/* The functions that can be hooked, by name. `collect` finds them in a binary and tells the
 * collector their numbers. */
#pragma once

/* X(function, shape, the two arguments whose product is the size[, entry point]). The shapes are
 * those of the heap module. The block to resize is the argument before the two; for a copy they
 * are the string and its limit. */

/* An allocator may put a prefix before the names of the first three lists. */
#define EXP_STANDARD_FUNCTIONS(X)                       \
    X(malloc, ALLOCATES, 0, NONE, MALLOC)               \
    X(free, RELEASES, NONE, NONE, FREE)                 \
    X(calloc, ALLOCATES, 0, 1, CALLOC)                  \
    X(realloc, RESIZES, 1, NONE, REALLOC)               \
    X(posix_memalign, STORES, 2, NONE, POSIX_MEMALIGN)  \
    X(aligned_alloc, ALLOCATES, 1, NONE, ALIGNED_ALLOC) \
    X(memalign, ALLOCATES, 1, NONE, MEMALIGN)           \
    X(valloc, ALLOCATES, 0, NONE, VALLOC)               \
    X(pvalloc, ALLOCATES, 0, NONE, PVALLOC)

/* libc's own only call the standard ones. */
#define EXP_HELPER_FUNCTIONS(X)                  \
    X(reallocarray, RESIZES, 1, 2, REALLOCARRAY) \
    X(strdup, COPIES, 0, NONE, STRDUP)           \
    X(strndup, COPIES, 0, 1, STRNDUP)

#define EXP_FURTHER_FUNCTIONS(X)                \
    X(free_sized, RELEASES, NONE, NONE)         \
    X(free_aligned_sized, RELEASES, NONE, NONE) \
    X(cfree, RELEASES, NONE, NONE)              \
    X(mallocx, ALLOCATES, 0, NONE)              \
    X(rallocx, RESIZES, 1, NONE)                \
    X(xallocx, STRETCHES, 1, NONE)              \
    X(dallocx, RELEASES, NONE, NONE)            \
    X(sdallocx, RELEASES, NONE, NONE)

#define EXP_BRANDED_FUNCTIONS(X)                      \
    X(mi_malloc, ALLOCATES, 0, NONE)                  \
    X(mi_malloc_small, ALLOCATES, 0, NONE)            \
    X(mi_malloc_aligned, ALLOCATES, 0, NONE)          \
    X(mi_malloc_aligned_at, ALLOCATES, 0, NONE)       \
    X(mi_zalloc, ALLOCATES, 0, NONE)                  \
    X(mi_zalloc_small, ALLOCATES, 0, NONE)            \
    X(mi_zalloc_aligned, ALLOCATES, 0, NONE)          \
    X(mi_zalloc_aligned_at, ALLOCATES, 0, NONE)       \
    X(mi_mallocn, ALLOCATES, 0, 1)                    \
    X(mi_calloc, ALLOCATES, 0, 1)                     \
    X(mi_calloc_aligned, ALLOCATES, 0, 1)             \
    X(mi_calloc_aligned_at, ALLOCATES, 0, 1)          \
    X(mi_memalign, ALLOCATES, 1, NONE)                \
    X(mi_aligned_alloc, ALLOCATES, 1, NONE)           \
    X(mi_valloc, ALLOCATES, 0, NONE)                  \
    X(mi_pvalloc, ALLOCATES, 0, NONE)                 \
    X(mi_new, CONSTRUCTS, 0, NONE)                    \
    X(mi_new_n, CONSTRUCTS, 0, 1)                     \
    X(mi_new_nothrow, CONSTRUCTS, 0, NONE)            \
    X(mi_new_aligned, CONSTRUCTS, 0, NONE)            \
    X(mi_new_aligned_nothrow, CONSTRUCTS, 0, NONE)    \
    X(mi_posix_memalign, STORES, 2, NONE)             \
    X(mi_strdup, COPIES, 0, NONE)                     \
    X(mi_strndup, COPIES, 0, 1)                       \
    X(mi_realloc, RESIZES, 1, NONE)                   \
    X(mi_realloc_aligned, RESIZES, 1, NONE)           \
    X(mi_realloc_aligned_at, RESIZES, 1, NONE)        \
    X(mi_rezalloc, RESIZES, 1, NONE)                  \
    X(mi_rezalloc_aligned, RESIZES, 1, NONE)          \
    X(mi_expand, RESIZES, 1, NONE)                    \
    X(mi_reallocn, RESIZES, 1, 2)                     \
    X(mi_reallocarray, RESIZES, 1, 2)                 \
    X(mi_recalloc, RESIZES, 1, 2)                     \
    X(mi_recalloc_aligned, RESIZES, 1, 2)             \
    X(mi_reallocf, RESIZES_OR_FREES, 1, NONE)         \
    X(mi_free, RELEASES, NONE, NONE)                  \
    X(mi_cfree, RELEASES, NONE, NONE)                 \
    X(mi_free_size, RELEASES, NONE, NONE)             \
    X(mi_free_aligned, RELEASES, NONE, NONE)          \
    X(mi_free_size_aligned, RELEASES, NONE, NONE)     \
    X(mi_heap_malloc, ALLOCATES, 1, NONE)             \
    X(mi_heap_malloc_small, ALLOCATES, 1, NONE)       \
    X(mi_heap_malloc_aligned, ALLOCATES, 1, NONE)     \
    X(mi_heap_malloc_aligned_at, ALLOCATES, 1, NONE)  \
    X(mi_heap_zalloc, ALLOCATES, 1, NONE)             \
    X(mi_heap_zalloc_aligned, ALLOCATES, 1, NONE)     \
    X(mi_heap_zalloc_aligned_at, ALLOCATES, 1, NONE)  \
    X(mi_heap_alloc_new, CONSTRUCTS, 1, NONE)         \
    X(mi_heap_alloc_new_n, CONSTRUCTS, 1, 2)          \
    X(mi_heap_mallocn, ALLOCATES, 1, 2)               \
    X(mi_heap_calloc, ALLOCATES, 1, 2)                \
    X(mi_heap_calloc_aligned, ALLOCATES, 1, 2)        \
    X(mi_heap_calloc_aligned_at, ALLOCATES, 1, 2)     \
    X(mi_heap_strdup, COPIES, 1, NONE)                \
    X(mi_heap_strndup, COPIES, 1, 2)                  \
    X(mi_heap_realloc, RESIZES, 2, NONE)              \
    X(mi_heap_realloc_aligned, RESIZES, 2, NONE)      \
    X(mi_heap_realloc_aligned_at, RESIZES, 2, NONE)   \
    X(mi_heap_rezalloc, RESIZES, 2, NONE)             \
    X(mi_heap_rezalloc_aligned, RESIZES, 2, NONE)     \
    X(mi_heap_reallocn, RESIZES, 2, 3)                \
    X(mi_heap_recalloc, RESIZES, 2, 3)                \
    X(mi_heap_recalloc_aligned, RESIZES, 2, 3)        \
    X(mi_heap_reallocf, RESIZES_OR_FREES, 2, NONE)    \
    X(mi_heap_destroy, RELEASES_HEAP, NONE, NONE)     \
    X(tc_malloc, ALLOCATES, 0, NONE)                  \
    X(tc_malloc_skip_new_handler, ALLOCATES, 0, NONE) \
    X(tc_calloc, ALLOCATES, 0, 1)                     \
    X(tc_memalign, ALLOCATES, 1, NONE)                \
    X(tc_valloc, ALLOCATES, 0, NONE)                  \
    X(tc_pvalloc, ALLOCATES, 0, NONE)                 \
    X(tc_new, CONSTRUCTS, 0, NONE)                    \
    X(tc_newarray, CONSTRUCTS, 0, NONE)               \
    X(tc_new_nothrow, CONSTRUCTS, 0, NONE)            \
    X(tc_newarray_nothrow, CONSTRUCTS, 0, NONE)       \
    X(tc_new_aligned, CONSTRUCTS, 0, NONE)            \
    X(tc_newarray_aligned, CONSTRUCTS, 0, NONE)       \
    X(tc_posix_memalign, STORES, 2, NONE)             \
    X(tc_realloc, RESIZES, 1, NONE)                   \
    X(tc_free, RELEASES, NONE, NONE)                  \
    X(tc_cfree, RELEASES, NONE, NONE)                 \
    X(tc_free_sized, RELEASES, NONE, NONE)            \
    X(tc_delete, RELEASES, NONE, NONE)                \
    X(tc_deletearray, RELEASES, NONE, NONE)           \
    X(tc_delete_sized, RELEASES, NONE, NONE)          \
    X(tc_deletearray_sized, RELEASES, NONE, NONE)     \
    X(tc_delete_nothrow, RELEASES, NONE, NONE)        \
    X(tc_deletearray_nothrow, RELEASES, NONE, NONE)   \
    X(tc_delete_aligned, RELEASES, NONE, NONE)        \
    X(tc_deletearray_aligned, RELEASES, NONE, NONE)

/* X(symbol, entry point, takes an alignment) */
#define EXP_NEW_OPERATORS(X)                         \
    X(_Znwm, NEW, false)                             \
    X(_Znam, NEW_ARRAY, false)                       \
    X(_ZnwmRKSt9nothrow_t, NEW, false)               \
    X(_ZnamRKSt9nothrow_t, NEW_ARRAY, false)         \
    X(_ZnwmSt11align_val_t, NEW, true)               \
    X(_ZnamSt11align_val_t, NEW_ARRAY, true)         \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, NEW, true) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, NEW_ARRAY, true)

#define EXP_DELETE_OPERATORS(X)                    \
    X(_ZdlPv, DELETE)                              \
    X(_ZdaPv, DELETE_ARRAY)                        \
    X(_ZdlPvm, DELETE)                             \
    X(_ZdaPvm, DELETE_ARRAY)                       \
    X(_ZdlPvRKSt9nothrow_t, DELETE)                \
    X(_ZdaPvRKSt9nothrow_t, DELETE_ARRAY)          \
    X(_ZdlPvSt11align_val_t, DELETE)               \
    X(_ZdaPvSt11align_val_t, DELETE_ARRAY)         \
    X(_ZdlPvmSt11align_val_t, DELETE)              \
    X(_ZdaPvmSt11align_val_t, DELETE_ARRAY)        \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, DELETE) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, DELETE_ARRAY)

/* Maps memory before the first allocation. The hook only tells that memory from the program's. */
#define EXP_STARTING_FUNCTIONS(X) X(jemalloc_constructor, STARTS, NONE, NONE)

/* What else is patched in the libc of an attached process, whose calls are bound already. */
// clang-format off
#define EXP_MAPPING_CALLS(X) X(mmap) X(munmap) X(mremap) X(shmat) X(shmdt)
#define EXP_FOLLOWED_CALLS(X)                                                                    \
    X(_exit) X(chroot) X(execve) X(execveat) X(fexecve) X(mlockall) X(prctl)                     \
    X(pthread_setname_np) X(seteuid) X(setfsuid) X(setns) X(setresuid) X(setreuid) X(setuid)     \
    X(syscall) X(unshare)

#define EXP_ALL_FUNCTIONS(X)                                                                     \
    EXP_STANDARD_FUNCTIONS(X) EXP_HELPER_FUNCTIONS(X) EXP_FURTHER_FUNCTIONS(X)                   \
    EXP_BRANDED_FUNCTIONS(X) EXP_NEW_OPERATORS(X) EXP_DELETE_OPERATORS(X)                        \
    EXP_STARTING_FUNCTIONS(X) EXP_MAPPING_CALLS(X) EXP_FOLLOWED_CALLS(X)
// clang-format on

enum exp_function {
#define EXP_FUNCTION_NUMBER(name, ...) EXP_FUNCTION_##name,
    EXP_ALL_FUNCTIONS(EXP_FUNCTION_NUMBER)
#undef EXP_FUNCTION_NUMBER
        EXP_FUNCTION_COUNT,

    /* Where the lists start. */
    EXP_FIRST_HELPER = EXP_FUNCTION_reallocarray,
    EXP_FIRST_BRANDED = EXP_FUNCTION_mi_malloc,
    EXP_FIRST_OPERATOR = EXP_FUNCTION__Znwm,
    EXP_FIRST_MAPPING_CALL = EXP_FUNCTION_mmap,
    EXP_FIRST_FOLLOWED_CALL = EXP_FUNCTION__exit,
};

/* What the hook of mi_heap_destroy calls to learn of the heap's blocks. */
#define EXP_HEAP_VISITOR "mi_heap_visit_blocks"
