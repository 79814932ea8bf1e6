#include "libcollector/collect/options/rank.h"

#include "experiments/base/quantity.h"
#include "experiments/format/ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? value : "";
}

/* A batch script has a task number too, but is no task of a step. */
static bool in_slurm_batch_script(void)
{
    return getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID") && !getenv("SLURM_STEPID");
}

bool rank_from_environment(struct rank *rank)
{
    for (size_t i = 0; i < sizeof exp_launchers / sizeof *exp_launchers; i++) {
        if (!quantity_parse_id(value_of(exp_launchers[i].rank), &rank->number))
            continue;
        bool from_slurm = strcmp(exp_launchers[i].rank, EXP_SLURM_RANK) == 0;
        if (from_slurm && in_slurm_batch_script())
            return false;
        if (!quantity_parse_id(value_of(exp_launchers[i].size), &rank->job_size))
            rank->job_size = 0;
        snprintf(rank->job, sizeof rank->job, "%" PRIu64 " %s %s.%s\n", rank->job_size,
                 value_of("PMIX_NAMESPACE"), value_of("SLURM_JOB_ID"),
                 from_slurm ? value_of("SLURM_STEP_ID") : "");
        return true;
    }
    return false;
}
