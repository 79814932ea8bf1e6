/* Our performance variables, and the handles of them. They take the first indices, since the
 * library may add to its own at any time. */
#pragma once

#include "experiments/format/statistics.h"
#include "libcollector/modules/mpi/library.h"

enum scope { SCOPE_PROCESS, SCOPE_LIBRARY, SCOPE_COUNT };
enum { VARIABLES_PER_SCOPE = 9, VARIABLE_COUNT = SCOPE_COUNT * VARIABLES_PER_SCOPE };

struct variable {
    const char *name;
    enum scope scope;
    enum variable_class class;
    enum exp_stats_counter counter; /* if that is its class */
    const char *description;
};

extern __attribute__((visibility("hidden"))) const struct variable variables[VARIABLE_COUNT];

/* Whether it is, or once was, a handle of ours. */
bool handle_is_ours(MPI_T_pvar_handle handle);

/* These return an MPI_T error code. Sessions are the library's; we only know of them. */
int session_add(MPI_T_pvar_session session);
int handle_create(MPI_T_pvar_session session, int index, MPI_T_pvar_handle *handle);
int handle_check(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
int handle_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buffer);
int handle_destroy(MPI_T_pvar_session session, MPI_T_pvar_handle handle);

/* With its handles. NULL stands for every session. */
void session_forget(MPI_T_pvar_session session);
