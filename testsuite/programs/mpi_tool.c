/* An MPI_T tool that knows nothing of the profiler. It ends with 0 if the variables behave. */
#include <mpi.h>
#include <string.h>

#include "testsuite/programs/expect.h"

enum { LARGE = 64 << 20, OUR_COUNT = 9 };

static MPI_T_pvar_session session;

static MPI_T_pvar_handle open_variable(const char *name, int class)
{
    int index, count, found_class, verbosity, bind, is_readonly, is_continuous;
    char found_name[64];
    MPI_Datatype type;
    MPI_T_pvar_handle handle;
    EXPECT(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_get_info(index, found_name, &(int){sizeof found_name}, &verbosity,
                               &found_class, &type, NULL, NULL, NULL, &bind, &is_readonly,
                               &is_continuous, NULL),
           MPI_SUCCESS);
    EXPECT(strcmp(found_name, name), 0);
    EXPECT(found_class, class);
    EXPECT(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    EXPECT(type, class == MPI_T_PVAR_CLASS_COUNTER ? MPI_UNSIGNED_LONG : MPI_UNSIGNED_LONG_LONG);
    EXPECT(bind == MPI_T_BIND_NO_OBJECT && is_readonly && is_continuous, 1);
    EXPECT(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    EXPECT(count, 1);
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
}

/* To the nearest one, since the library has threads of its own. */
static unsigned long long mebibytes_since(MPI_T_pvar_handle handle, unsigned long long start)
{
    return (value_of(handle) - start + (1 << 19)) >> 20;
}

static void check_counters(void)
{
    static const struct {
        const char *name;
        int calls;
    } wanted[] = {{"num_malloc_calls", 1},       {"num_calloc_calls", 1}, {"num_realloc_calls", 1},
                  {"num_memalign_calls", 1},     {"num_strdup_calls", 1}, {"num_free_calls", 4},
                  {"num_memalign_free_calls", 1}};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        MPI_T_pvar_handle handle = open_variable(wanted[i].name, MPI_T_PVAR_CLASS_COUNTER);
        EXPECT(value_of(handle), 0);
        free(realloc(malloc(1), 100));
        free(calloc(1, 1));
        free(aligned_alloc(64, 64));
        free(strdup("text"));
        EXPECT(value_of(handle), wanted[i].calls);
    }
}

static void check_levels(void)
{
    MPI_T_pvar_handle level = open_variable("mem_allocated", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle early = open_variable("mem_allocated", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    unsigned long long start = value_of(level);
    void *block = malloc(LARGE);
    EXPECT(value_of(level), start + LARGE);
    free(block);
    free(malloc(2 * (size_t)LARGE));
    MPI_T_pvar_handle late = open_variable("mem_allocated", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    EXPECT(value_of(late), start);
    EXPECT(mebibytes_since(early, start), 2 * LARGE >> 20);
}

/* Open MPI has variables of its own. */
static void check_own_variables(void)
{
    int count, own_count, class, index;
    char name[256];
    EXPECT(MPI_T_pvar_get_num(&count), MPI_SUCCESS);
    EXPECT(PMPI_T_pvar_get_num(&own_count), MPI_SUCCESS);
    EXPECT(count, own_count + 2 * OUR_COUNT);
    for (int i = 0; i < count; i++) {
        if (MPI_T_pvar_get_info(i, name, &(int){sizeof name}, NULL, &class, NULL, NULL, NULL, NULL,
                                NULL, NULL, NULL, NULL) != MPI_SUCCESS)
            continue;
        EXPECT(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
        EXPECT(index, i);
    }
}

static void check_library(void)
{
    MPI_T_pvar_handle level = open_variable("mpi_mem_allocated", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle peak = open_variable("mpi_mem_allocated", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    MPI_T_pvar_handle frees = open_variable("mpi_num_free_calls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle mallocs = open_variable("mpi_num_malloc_calls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle aligned = open_variable("mpi_num_memalign_calls", MPI_T_PVAR_CLASS_COUNTER);
    unsigned long long start = value_of(level);
    EXPECT(start > 0, 1);
    void *own = malloc(2 * (size_t)LARGE), *block;
    for (int i = 0; i < 1000; i++)
        free(malloc(1));
    for (int i = 0; i < 10; i++) {
        MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &block);
        EXPECT(mebibytes_since(level, start), LARGE >> 20);
        MPI_Free_mem(block);
    }
    EXPECT(mebibytes_since(level, start), 0);
    EXPECT(mebibytes_since(peak, start), LARGE >> 20);
    EXPECT(value_of(frees) >= 10 && value_of(frees) < 1000, 1);
    EXPECT(value_of(mallocs) + value_of(aligned) >= 10 && value_of(mallocs) < 1000, 1);
    free(own);
}

static void check_errors(void)
{
    unsigned long long value = 0;
    int count, length = 0;
    MPI_T_pvar_session other;
    MPI_T_pvar_handle handle = open_variable("mem_allocated", MPI_T_PVAR_CLASS_LEVEL),
                      stale = handle;
    EXPECT(MPI_T_pvar_session_create(&other), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_start(session, handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
    EXPECT(MPI_T_pvar_stop(session, handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
    EXPECT(MPI_T_pvar_reset(session, handle), MPI_T_ERR_PVAR_NO_WRITE);
    EXPECT(MPI_T_pvar_write(session, handle, &value), MPI_T_ERR_PVAR_NO_WRITE);
    EXPECT(MPI_T_pvar_readreset(session, handle, &value), MPI_T_ERR_PVAR_NO_WRITE);
#ifndef MPI_ABI /* MPICH 5.0 crashes at these under the standard ABI */
    EXPECT(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
#endif
    EXPECT(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_HANDLE);
    EXPECT(MPI_T_pvar_session_free(&other), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_SESSION);
    EXPECT(MPI_T_pvar_handle_free(session, &handle), MPI_SUCCESS);
    EXPECT(handle == MPI_T_PVAR_HANDLE_NULL, 1);
#ifndef OPEN_MPI /* which crashes at a null handle */
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_T_ERR_INVALID_HANDLE);
#endif
    EXPECT(MPI_T_pvar_read(session, stale, &value), MPI_T_ERR_INVALID_HANDLE);
    EXPECT(MPI_T_pvar_get_index("mem_allocated", MPI_T_PVAR_CLASS_TIMER, &count),
           MPI_T_ERR_INVALID_NAME);
    EXPECT(MPI_T_pvar_get_num(&count), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_handle_alloc(session, count, NULL, &handle, &length),
           MPI_T_ERR_INVALID_INDEX);
    EXPECT(MPI_T_pvar_handle_alloc(session, 0, NULL, NULL, &length), MPI_T_ERR_INVALID);
    length = 0;
    MPI_T_pvar_get_info(0, NULL, &length, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                        NULL);
    EXPECT(length, sizeof "mem_allocated");
}

static void check_categories(void)
{
    int count, own_count, index, members[OUR_COUNT + 1] = {0};
    char name[256], own_name[256];
    EXPECT(MPI_T_category_get_num(&count), MPI_SUCCESS);
    EXPECT(PMPI_T_category_get_num(&own_count), MPI_SUCCESS);
    EXPECT(count, own_count + 2);
    for (int i = 0; i < own_count; i++) {
        /* Open MPI keeps the indices of components that it has closed. */
        if (PMPI_T_category_get_info(i, own_name, &(int){256}, NULL, &(int){0}, &count, &count,
                                     &count) != MPI_SUCCESS)
            continue;
        EXPECT(MPI_T_category_get_index(own_name, &index), MPI_SUCCESS);
        MPI_T_category_get_info(index, name, &(int){256}, NULL, &(int){0}, &count, &count, &count);
        EXPECT(strcmp(name, own_name), 0);
    }
    EXPECT(MPI_T_category_get_index("heapledger", &index), MPI_SUCCESS);
    MPI_T_category_get_info(index, NULL, NULL, NULL, NULL, NULL, &count, NULL);
    EXPECT(count, OUR_COUNT);
    EXPECT(MPI_T_category_get_pvars(index, OUR_COUNT + 1, members), MPI_SUCCESS);
    EXPECT(members[OUR_COUNT - 1], OUR_COUNT - 1);
    EXPECT(members[OUR_COUNT], 0);
    EXPECT(MPI_T_category_get_index("MEM", &index), MPI_SUCCESS);
    EXPECT(MPI_T_category_get_pvars(index, OUR_COUNT, members), MPI_SUCCESS);
    MPI_T_pvar_get_index("mpi_mem_allocated", MPI_T_PVAR_CLASS_LEVEL, &index);
    EXPECT(members[0], index);
}

static void check_limits(void)
{
    int error, count;
    MPI_T_pvar_session crowded, another;
    MPI_T_pvar_handle handle;
    EXPECT(MPI_T_pvar_session_create(&crowded), MPI_SUCCESS);
    do
        error = MPI_T_pvar_handle_alloc(crowded, 0, NULL, &handle, &count);
    while (error == MPI_SUCCESS);
    EXPECT(error, MPI_T_ERR_OUT_OF_HANDLES);
    EXPECT(MPI_T_pvar_session_create(&another), MPI_T_ERR_OUT_OF_SESSIONS);
    EXPECT(MPI_T_pvar_session_free(&crowded), MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    int provided, count;
    unsigned long long value;
    EXPECT(MPI_T_pvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    EXPECT(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    /* These are exact, so they come before the library starts threads that allocate. */
    check_counters();
    check_levels();
    MPI_Init(&argc, &argv);
    check_library();
    check_own_variables();
    check_errors();
    check_categories();
    check_limits();
    MPI_T_pvar_handle handle = open_variable("mem_allocated", MPI_T_PVAR_CLASS_LEVEL);
    /* Open MPI 4.1 crashes in the other order. */
    EXPECT(MPI_T_finalize(), MPI_SUCCESS);
    MPI_Finalize();
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_T_ERR_NOT_INITIALIZED);
    puts("checked");
    return 0;
}
