/* The program's MPI library, found when the first call arrives. */
#pragma once

#include "libcollector/modules/mpi/abi.h"
#include "libcollector/modules/mpi/calls.h"

/* What an MPI library defines, and a tool in front of it does not. */
#define LIBRARY_WITNESS "PMPI_T_pvar_get_num"

struct library {
#define LIBRARY_MEMBER(name) __typeof__(MPI_T_##name) *(name);
    WRAPPED_FUNCTIONS(LIBRARY_MEMBER)
#undef LIBRARY_MEMBER
    bool has_known_abi; /* if not, all calls pass through */
    struct abi abi;
};

/* It has no functions while the program has no MPI library. */
const struct library *library(void);

/* A script or a plug-in may look the calls up in the library itself. This has it find ours. Call it
 * as the functions of symbols.h. */
void library_redirect(const struct link_map *object);

#define MPI_ERROR(name) (library()->abi.errors.name)
#define LIBRARY_CALL(name, ...) \
    (library()->name ? library()->name(__VA_ARGS__) : MPI_ERROR(not_initialized))

/* Whether our variables are to be shown: if not, the library's own answer is the right one. */
bool library_is_extended(void);

/* Returns a string as MPI_T does. */
void library_give_text(const char *text, char *buffer, int *length);

/* MPI_T ignores output arguments that are NULL. */
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
