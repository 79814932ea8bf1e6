/* The calls of MPI_T that we stand in front of. They take only integers and pointers, so these
 * declarations suit every ABI. */
#pragma once

#include <heapledger/module.h>

/* Null is 0 under every ABI. */
typedef struct mpi_session *MPI_T_pvar_session;
typedef struct mpi_handle *MPI_T_pvar_handle;

// clang-format off
#define WRAPPED_FUNCTIONS(X)                                                                      \
    X(init_thread) X(finalize) X(pvar_get_num) X(pvar_get_info) X(pvar_get_index)                 \
    X(pvar_session_create) X(pvar_session_free) X(pvar_handle_alloc) X(pvar_handle_free)          \
    X(pvar_start) X(pvar_stop) X(pvar_read) X(pvar_write) X(pvar_reset) X(pvar_readreset)         \
    X(category_get_num) X(category_get_info) X(category_get_index) X(category_get_pvars)          \
    X(category_get_cvars) X(category_get_categories) X(category_get_events)                       \
    X(category_get_num_events)
// clang-format on

HEAPLEDGER_EXPORT int MPI_T_init_thread(int required, int *provided);
HEAPLEDGER_EXPORT int MPI_T_finalize(void);
HEAPLEDGER_EXPORT int MPI_T_pvar_get_num(int *num_pvar);
HEAPLEDGER_EXPORT int MPI_T_pvar_get_index(const char *name, int var_class, int *pvar_index);
HEAPLEDGER_EXPORT int MPI_T_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity,
                                          int *var_class, void *datatype, void **enumtype,
                                          char *desc, int *desc_len, int *bind, int *readonly,
                                          int *continuous, int *atomic);
HEAPLEDGER_EXPORT int MPI_T_pvar_session_create(MPI_T_pvar_session *session);
HEAPLEDGER_EXPORT int MPI_T_pvar_session_free(MPI_T_pvar_session *session);
HEAPLEDGER_EXPORT int MPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index,
                                              void *obj_handle, MPI_T_pvar_handle *handle,
                                              int *count);
HEAPLEDGER_EXPORT int MPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle);
HEAPLEDGER_EXPORT int MPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                                      void *buf);
HEAPLEDGER_EXPORT int MPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
HEAPLEDGER_EXPORT int MPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
HEAPLEDGER_EXPORT int MPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
HEAPLEDGER_EXPORT int MPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                                       const void *buf);
HEAPLEDGER_EXPORT int MPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                                           void *buf);
HEAPLEDGER_EXPORT int MPI_T_category_get_num(int *num_cat);
HEAPLEDGER_EXPORT int MPI_T_category_get_index(const char *name, int *cat_index);
HEAPLEDGER_EXPORT int MPI_T_category_get_info(int cat_index, char *name, int *name_len, char *desc,
                                              int *desc_len, int *num_cvars, int *num_pvars,
                                              int *num_categories);
HEAPLEDGER_EXPORT int MPI_T_category_get_pvars(int cat_index, int len, int indices[]);
HEAPLEDGER_EXPORT int MPI_T_category_get_categories(int cat_index, int len, int indices[]);
HEAPLEDGER_EXPORT int MPI_T_category_get_cvars(int cat_index, int len, int indices[]);
HEAPLEDGER_EXPORT int MPI_T_category_get_events(int cat_index, int len, int indices[]);
HEAPLEDGER_EXPORT int MPI_T_category_get_num_events(int cat_index, int *num_events);
