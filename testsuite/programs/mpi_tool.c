/* An MPI_T tool that knows nothing of the profiler. It ends with 0 if the variables behave. */
#include <mpi.h>
#include <string.h>

#include "testsuite/programs/expect.h"

enum { LARGE = 64 << 20, OUR_COUNT = 9 };

static MPI_T_pvar_session session;

static MPI_T_pvar_handle open_variable(const char *name, int class)
{
    int index, count, found_class, bind, is_readonly, is_continuous;
    char found_name[64];
    MPI_Datatype type;
    MPI_T_pvar_handle handle;
    EXPECT(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_get_info(index, found_name, &(int){sizeof found_name}, NULL, &found_class,
                               &type, NULL, NULL, NULL, &bind, &is_readonly, &is_continuous, NULL),
           MPI_SUCCESS);
    EXPECT(strcmp(found_name, name), 0);
    EXPECT(found_class, class);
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
    /* To the nearest megabyte, since the library has threads of its own. */
    EXPECT((value_of(early) - start + (1 << 19)) >> 20, 2 * LARGE >> 20);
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
    EXPECT(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_HANDLE);
    EXPECT(MPI_T_pvar_session_free(&other), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_SESSION);
    EXPECT(MPI_T_pvar_handle_free(session, &handle), MPI_SUCCESS);
    EXPECT(handle == MPI_T_PVAR_HANDLE_NULL, 1);
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_T_ERR_INVALID_HANDLE);
    EXPECT(MPI_T_pvar_read(session, stale, &value), MPI_T_ERR_INVALID_HANDLE);
    EXPECT(MPI_T_pvar_get_index("mem_allocated", MPI_T_PVAR_CLASS_TIMER, &count),
           MPI_T_ERR_INVALID_NAME);
    EXPECT(MPI_T_pvar_get_num(&count), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_handle_alloc(session, count, NULL, &handle, &length),
           MPI_T_ERR_INVALID_INDEX);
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
    EXPECT(count, own_count + 1);
    for (int i = 0; i < own_count; i++) {
        PMPI_T_category_get_info(i, own_name, &(int){256}, NULL, &(int){0}, &count, &count, &count);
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
}

int main(int argc, char **argv)
{
    int provided, count;
    unsigned long long value;
    EXPECT(MPI_T_pvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    EXPECT(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
    MPI_Init(&argc, &argv);
    EXPECT(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    check_counters();
    check_levels();
    check_errors();
    check_categories();
    MPI_T_pvar_handle handle = open_variable("mem_allocated", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Finalize();
    EXPECT(MPI_T_finalize(), MPI_SUCCESS);
    EXPECT(MPI_T_pvar_read(session, handle, &value), MPI_T_ERR_NOT_INITIALIZED);
    puts("checked");
    return 0;
}
