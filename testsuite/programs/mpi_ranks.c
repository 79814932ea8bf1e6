/* Rank N holds N + 1 blocks of 16 MiB at once, and maps N + 1 MiB. */
#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MEBIBYTE = 1 << 20 };

static __attribute__((noinline)) void hold_share(size_t share)
{
    void *volatile block = malloc(share * 16 * MEBIBYTE);
    free(block);
}

static __attribute__((noinline)) int map_share(size_t share)
{
    void *start = mmap(NULL, share * MEBIBYTE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED || munmap(start, share * MEBIBYTE) != 0;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hold_share((size_t)rank + 1);
    int failed = map_share((size_t)rank + 1);
    MPI_Finalize();
    return failed;
}
