/* This process's place in an MPI job, as its launcher tells it through the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rank {
    uint64_t number;
    uint64_t job_size; /* 0 if unknown */
    char job[256];     /* the same for all ranks of one job, and if possible for no other */
};

bool rank_from_environment(struct rank *rank);
