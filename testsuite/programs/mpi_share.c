/* Prints its rank and the MPI library's memory at the marker `read`. The library then holds 5 MiB
 * for the program, and a function that it has called back holds 3 MiB, which are the program's. */
#include <heapledger/heapledger.h>
#include <mpi.h>

#include "testsuite/programs/expect.h"

static void *volatile kept;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type
static void add_and_keep(void *in, void *sum, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)sum += *(int *)in;
    kept = malloc(3 << 20);
}

int main(int argc, char **argv)
{
    int rank, provided, index, count, sum = 0;
    void *buffer;
    MPI_Op operation;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    unsigned long long level;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Alloc_mem(5 << 20, MPI_INFO_NULL, &buffer);
    MPI_Op_create(add_and_keep, 1, &operation);
    MPI_Reduce_local(&rank, &sum, 1, MPI_INT, operation);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(MPI_T_pvar_get_index("mpi_mem_allocated", MPI_T_PVAR_CLASS_LEVEL, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    MPI_T_pvar_read(session, handle, &level);
    collector_sample("read");
    printf("%d %llu\n", rank, level);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
