/* With LIB, an MPI library that has a variable of its own and the category MEM; with FOREIGN
 * too, one of another ABI. Without, a tool that prints that variable's index and value. */
#include <mpi.h>
#include <string.h>

#include "testsuite/programs/expect.h"

#ifdef LIB
#ifndef FOREIGN
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = NULL;
#endif

static int object;

int PMPI_T_pvar_get_num(int *num_pvar)
{
    *num_pvar = 1;
    return MPI_SUCCESS;
}

int PMPI_T_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    (void)var_class;
    *pvar_index = 0;
    return strcmp(name, "queue_length") == 0 ? MPI_SUCCESS : MPI_T_ERR_INVALID_NAME;
}

int PMPI_T_pvar_session_create(MPI_T_pvar_session *session)
{
    *session = (MPI_T_pvar_session)&object;
    return MPI_SUCCESS;
}

int PMPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle,
                             MPI_T_pvar_handle *handle, int *count)
{
    (void)obj_handle;
    *handle = (MPI_T_pvar_handle)session;
    *count = 1;
    return pvar_index == 0 ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
}

int PMPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    *(int *)buf = 42;
    return (void *)handle == (void *)session ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int PMPI_T_category_get_index(const char *name, int *cat_index)
{
    *cat_index = 0;
    return strcmp(name, "MEM") == 0 ? MPI_SUCCESS : MPI_T_ERR_INVALID_NAME;
}

#define ALIAS(name) __attribute__((alias("PMPI_T_" #name))) __typeof__(PMPI_T_##name) MPI_T_##name
ALIAS(pvar_get_num);
ALIAS(pvar_get_index);
ALIAS(pvar_session_create);
ALIAS(pvar_handle_alloc);
ALIAS(pvar_read);
ALIAS(category_get_index);
#else
int main(void)
{
    int count, index, value;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    EXPECT(MPI_T_pvar_get_num(&count), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_get_index("queue_length", MPI_T_PVAR_CLASS_LEVEL, &index), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &value), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    printf("%d variables, index %d, value %d\n", count, index, value);
    return fflush(stdout);
}
#endif
