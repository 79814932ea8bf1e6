#include "libcollector/modules/mpi/abi.h"

#include "libcollector/bind/symbols.h"

/* A variable under MPICH's ABI, and a macro under the others. */
#define MPICH_WITNESS "MPI_T_PVAR_ALL_HANDLES"
#define OPEN_MPI_WITNESS "ompi_mpi_unsigned_long"
#define STANDARD_WITNESS "PMPI_Abi_get_version"

/* Also that of MVAPICH, Intel MPI and Cray MPICH. */
static const struct abi mpich = {
    .errors = {.not_initialized = 60,
               .invalid = 74,
               .invalid_index = 62,
               .invalid_handle = 64,
               .invalid_session = 67,
               .out_of_handles = 65,
               .out_of_sessions = 66,
               .no_start_stop = 70,
               .no_write = 71},
    .classes = {[CLASS_LEVEL] = 241, [CLASS_HIGH_WATER_MARK] = 244, [CLASS_COUNTER] = 246},
    .verbosity_user_basic = 221,
    .bind_no_object = 9700,
    .unsigned_long = 0x4c000808,
    .unsigned_long_long = 0x4c000819,
    .datatype_size = sizeof(int),
};

/* Its datatypes are the addresses of variables. */
static const struct abi open_mpi = {
    .errors = {.not_initialized = 55,
               .invalid = 72,
               .invalid_index = 57,
               .invalid_handle = 59,
               .invalid_session = 62,
               .out_of_handles = 60,
               .out_of_sessions = 61,
               .no_start_stop = 65,
               .no_write = 66},
    .classes = {[CLASS_LEVEL] = 1, [CLASS_HIGH_WATER_MARK] = 4, [CLASS_COUNTER] = 6},
    .verbosity_user_basic = 0,
    .bind_no_object = 0,
    .datatype_size = sizeof(void *),
};

/* Version 1 of the ABI that MPI 5 defines. */
static const struct abi standard = {
    .errors = {.not_initialized = 1003,
               .invalid = 1006,
               .invalid_index = 1007,
               .invalid_handle = 1010,
               .invalid_session = 1009,
               .out_of_handles = 1012,
               .out_of_sessions = 1013,
               .no_start_stop = 1017,
               .no_write = 1016},
    .classes = {[CLASS_LEVEL] = 2, [CLASS_HIGH_WATER_MARK] = 5, [CLASS_COUNTER] = 7},
    .verbosity_user_basic = 9,
    .bind_no_object = 1,
    .unsigned_long = 0x20e,
    .unsigned_long_long = 0x20f,
    .datatype_size = sizeof(void *),
};

/* The program may have its own copy of a library's variable, which is then the one in use. */
static uintptr_t variable(const char *name)
{
    void *copy = symbols_earlier(name).address;
    return (uintptr_t)(copy ? copy : symbols_next(name).address);
}

/* A library with an ABI of its own has the function too, and answers -1. */
static bool follows_standard(const struct link_map *library)
{
    struct definition function = symbols_next(STANDARD_WITNESS);
    int major, minor;
    return function.object == library &&
           ((int (*)(int *, int *))function.address)(&major, &minor) == MPI_SUCCESS && major == 1;
}

bool abi_looks_known(const struct link_map *library)
{
    return symbols_defines(library, MPICH_WITNESS) || symbols_defines(library, OPEN_MPI_WITNESS) ||
           symbols_defines(library, STANDARD_WITNESS);
}

bool abi_find(const struct link_map *library, struct abi *abi)
{
    *abi = mpich;
    if (symbols_defines(library, MPICH_WITNESS))
        return true;
    if (symbols_defines(library, OPEN_MPI_WITNESS)) {
        *abi = open_mpi;
        abi->unsigned_long = variable("ompi_mpi_unsigned_long");
        abi->unsigned_long_long = variable("ompi_mpi_unsigned_long_long");
        return abi->unsigned_long_long;
    }
    *abi = standard;
    return follows_standard(library);
}
