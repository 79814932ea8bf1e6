#include "libcollector/follow/ranks.h"

#include "experiments/format/ranks.h"
#include "libcollector/core/events.h"
#include "libcollector/follow/environment.h"

#include <string.h>

static bool is_rank;

void ranks_look(char *const *variables)
{
    /* A batch script has a task number too. */
    bool is_in_step = environment_value(variables, "SLURM_STEP_ID");
    for (size_t i = 0; i < sizeof exp_launchers / sizeof *exp_launchers; i++)
        is_rank |= environment_value(variables, exp_launchers[i].rank) &&
                   (is_in_step || strcmp(exp_launchers[i].rank, EXP_SLURM_RANK) != 0);
}

void ranks_log_advice(void)
{
    if (is_rank)
        events_note(EXP_RANKS_NOTE,
                    "the ranks were recorded as plain processes; " EXP_RANKS_ADVICE);
    is_rank = false;
}
