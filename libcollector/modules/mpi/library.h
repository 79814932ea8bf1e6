/* The program's MPI library, found when the first call arrives. */
#pragma once

#include <heapledger/module.h>
#include <mpi.h>
#include <stdbool.h>

#if MPI_VERSION >= 4
#define EVENT_FUNCTIONS(X) X(category_get_events) X(category_get_num_events)
#else
#define EVENT_FUNCTIONS(X)
#endif

// clang-format off
#define WRAPPED_FUNCTIONS(X)                                                                      \
    X(finalize) X(pvar_get_num) X(pvar_get_info) X(pvar_get_index) X(pvar_session_create)         \
    X(pvar_session_free) X(pvar_handle_alloc) X(pvar_handle_free) X(pvar_start) X(pvar_stop)      \
    X(pvar_read) X(pvar_write) X(pvar_reset) X(pvar_readreset) X(category_get_num)                \
    X(category_get_info) X(category_get_index) X(category_get_pvars) X(category_get_cvars)        \
    X(category_get_categories) EVENT_FUNCTIONS(X)
// clang-format on

struct library {
#define LIBRARY_MEMBER(name) __typeof__(MPI_T_##name) *(name);
    WRAPPED_FUNCTIONS(LIBRARY_MEMBER)
#undef LIBRARY_MEMBER
    /* Whether its constants are those that we were compiled with. If not, all calls pass through,
     * which is safe because they take only integers and pointers under any ABI. */
    bool has_our_abi;
    MPI_Datatype unsigned_long, unsigned_long_long;
};

/* All of it is zero while the program has no MPI library. */
const struct library *library(void);

#define LIBRARY_CALL(name, ...) \
    (library()->name ? library()->name(__VA_ARGS__) : MPI_T_ERR_NOT_INITIALIZED)

/* Whether our variables are to be shown: if not, the library's own answer is the right one. */
bool library_is_extended(void);

/* Returns a string as MPI_T does. */
void library_give_text(const char *text, char *buffer, int *length);

/* MPI_T ignores output arguments that are NULL. */
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
