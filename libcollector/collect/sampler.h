/* Decides when to sample a process's resident memory, and writes `memory.samples`. */
#pragma once

#include "libcollector/collect/roster.h"
#include "libcollector/collect/run.h"

#include <sys/param.h>

/* Of one process. Times are on the packet clock. */
struct sample_schedule {
    uint64_t birth;
    uint64_t next_sample, next_glance;
    uint64_t resident; /* at the last sample */
};

static inline uint64_t sample_wanted_at(const struct sample_schedule *schedule)
{
    return MIN(schedule->next_sample, schedule->next_glance);
}

struct sampler;

struct sampler *sampler_create(const struct run *run);

struct sample_schedule sampler_schedule(const struct sampler *sampler, uint64_t birth);
/* When sampler_attend should next be called; it is later while sampling has had its share. */
uint64_t sampler_due(const struct sampler *sampler, const struct sample_schedule *schedule);
void sampler_attend(struct sampler *sampler, const struct roster_entry *process,
                    struct sample_schedule *schedule);

/* Answers the process if it has asked for a sample. */
void sampler_serve(struct sampler *sampler, const struct roster_entry *process,
                   struct exp_control *control);
