/* The constants of each kind of MPI library. The module is built with no mpi.h, so that one build
 * serves them all; the tests hold each table against that kind's header. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum { MPI_SUCCESS = 0 };
enum variable_class { CLASS_LEVEL, CLASS_HIGH_WATER_MARK, CLASS_COUNTER, CLASS_COUNT };

struct abi {
    struct {
        int not_initialized, invalid, invalid_index, invalid_handle, invalid_session;
        int out_of_handles, out_of_sessions, no_start_stop, no_write;
    } errors;
    int classes[CLASS_COUNT];
    int verbosity_user_basic, bind_no_object;
    uintptr_t unsigned_long, unsigned_long_long;
    size_t datatype_size;
};

/* Whether a library that has MPI_T may be of a kind that we know. It calls nothing. */
bool abi_looks_known(const struct link_map *library);
/* False if it is of no such kind; `abi` then serves only for error codes that are not 0. Call it
 * as the functions of symbols.h. */
bool abi_find(const struct link_map *library, struct abi *abi);
