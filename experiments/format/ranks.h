/* How an MPI launcher tells a process its rank. */
#pragma once

#define EXP_SLURM_RANK "SLURM_PROCID"

/* The variables of the rank and of the job's size. Slurm's come last: under mpiexec they describe
 * the launcher's helper, not the rank. */
static const struct {
    const char *rank, *size;
} exp_launchers[] = {
    {"PMI_RANK", "PMI_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMIX_RANK", "PMIX_SIZE"},
    {EXP_SLURM_RANK, "SLURM_NTASKS"},
};

/* The code of the note that a rank logs if `collect` was put before its launcher. */
#define EXP_RANKS_NOTE "launcher_inside"
#define EXP_RANKS_ADVICE \
    "to tell MPI ranks apart, put collect after the launcher, as in: mpiexec -n 4 collect ./app"
