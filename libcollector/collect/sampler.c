#include "libcollector/collect/sampler.h"

#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/modules.h"
#include "libcollector/collect/smaps.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A young process is sampled more often than the period, so that a short one has a curve too. */
#define FIRST_SAMPLE_AGE (4 * MILLISECOND)
#define SAMPLES_PER_AGE 4
/* Between samples a cheap look notices quick changes, such as a short peak. */
#define GLANCE_PERIOD (20 * MILLISECOND)
#define NOTABLE_CHANGE (4 * MEBIBYTE)
#define NOTABLE_SHARE 8
/* Each time that the file has grown by this much, samples become half as frequent. */
#define THINNING_SIZE (4 * MEBIBYTE)
#define MOST_THINNING 16

/* Reading smaps holds up the process's mmap calls, so it gets only a share of the time. */
struct allowance {
    uint64_t one_in;
    uint64_t burst;      /* processor time that may be used at once */
    uint64_t paid_until; /* when all that was used has been earned */
};

struct sampler {
    const struct run *run;
    int file;
    uint64_t size;
    char *experiment, *libraries;
    struct allowance periodic, requested;
    struct smaps_reading reading;
};

struct sampler *sampler_create(const struct run *run)
{
    struct sampler *sampler = must_have(calloc(1, sizeof *sampler));
    sampler->run = run;
    sampler->file = -1;
    sampler->experiment = smaps_spelling(run->destination.path);
    sampler->libraries = smaps_spelling(modules_directory());
    sampler->periodic = (struct allowance){.one_in = 20, .burst = 20 * MILLISECOND};
    sampler->requested = (struct allowance){.one_in = 10, .burst = 200 * MILLISECOND};
    return sampler;
}

static unsigned thinning(const struct sampler *sampler)
{
    return (unsigned)MIN(sampler->size / THINNING_SIZE, MOST_THINNING);
}

static uint64_t allowed_from(const struct allowance *allowance)
{
    uint64_t credit = allowance->burst * allowance->one_in;
    return allowance->paid_until > credit ? allowance->paid_until - credit : 0;
}

static uint64_t processor_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

static void pay(const struct sampler *sampler, struct allowance *allowance, uint64_t since)
{
    uint64_t now = run_now(sampler->run);
    allowance->paid_until = MAX(allowance->paid_until, now) +
                            ((processor_time() - since) * allowance->one_in << thinning(sampler));
}

static bool has_stopped(const struct sampler *sampler)
{
    return __atomic_load_n(&sampler->run->tree->stop.reason, __ATOMIC_RELAXED) != EXP_STOP_NONE;
}

static void write_record(struct sampler *sampler, const char *lineage)
{
    static const char padding[8];
    struct exp_reading_header *sample = &sampler->reading.header;
    size_t length = strlen(lineage);
    const struct iovec parts[] = {
        {sample, sizeof *sample},
        {sampler->reading.ranges, sample->range_count * sizeof *sampler->reading.ranges},
        {(char *)lineage, length},
        {(char *)padding, sizeof padding - length % sizeof padding},
    };
    sample->magic = EXP_READING_MAGIC;
    sample->size = (uint32_t)(sizeof *sample + parts[1].iov_len + length + parts[3].iov_len);
    if (sampler->file < 0)
        sampler->file = exp_open_regular(sampler->run->destination.directory, EXP_READING_FILE,
                                         O_WRONLY | O_CREAT | O_EXCL);
    if (sampler->file >= 0 && exp_append(sampler->file, parts, 4, &sampler->size))
        __atomic_add_fetch(&sampler->run->tree->size_used, sample->size, __ATOMIC_RELAXED);
}

static void take_sample(struct sampler *sampler, const struct roster_entry *process, uint16_t flags)
{
    char *control;
    if (has_stopped(sampler) ||
        asprintf(&control, "%s%s%s" EXP_CONTROL_FILE, sampler->experiment, process->lineage,
                 process->lineage[0] ? EXP_SUFFIX "/" : "") < 0)
        return;
    struct smaps_subject subject = {process->number_in_proc, control, sampler->experiment,
                                    sampler->libraries};
    uint64_t start = run_now(sampler->run);
    if (smaps_read(&subject, &sampler->reading)) {
        struct exp_reading_header *sample = &sampler->reading.header;
        sample->time = start + (run_now(sampler->run) - start) / 2;
        sample->pid = process->pid;
        sample->flags = flags;
        write_record(sampler, process->lineage);
    }
    free(control);
}

struct sample_schedule sampler_schedule(const struct sampler *sampler, uint64_t birth)
{
    uint64_t first = birth + MIN(FIRST_SAMPLE_AGE, sampler->run->options.sample_period);
    return (struct sample_schedule){birth, first, first, 0};
}

uint64_t sampler_due(const struct sampler *sampler, const struct sample_schedule *schedule)
{
    if (!sampler->run->options.sample_period || has_stopped(sampler))
        return UINT64_MAX;
    return MAX(sample_wanted_at(schedule), allowed_from(&sampler->periodic));
}

static bool is_notable_change(uint64_t before, uint64_t now)
{
    uint64_t change = now > before ? now - before : before - now;
    return change >= MAX(NOTABLE_CHANGE, before / NOTABLE_SHARE);
}

void sampler_attend(struct sampler *sampler, const struct roster_entry *process,
                    struct sample_schedule *schedule)
{
    uint64_t since = processor_time(), now = run_now(sampler->run);
    uint64_t resident = smaps_glance(process->number_in_proc);
    if (now >= schedule->next_sample || is_notable_change(schedule->resident, resident)) {
        take_sample(sampler, process, 0);
        uint64_t young = MAX((now - schedule->birth) / SAMPLES_PER_AGE, FIRST_SAMPLE_AGE);
        schedule->next_sample =
            now + (MIN(young, sampler->run->options.sample_period) << thinning(sampler));
        schedule->resident = resident;
    }
    schedule->next_glance = now + (GLANCE_PERIOD << thinning(sampler));
    pay(sampler, &sampler->periodic, since);
}

void sampler_serve(struct sampler *sampler, const struct roster_entry *process,
                   struct exp_control *control)
{
    uint32_t requested = doorbell_read(&control->readings_requested);
    if (requested == control->readings_served)
        return;
    if (sampler->run->options.sample_period &&
        run_now(sampler->run) >= allowed_from(&sampler->requested)) {
        uint64_t since = processor_time();
        take_sample(sampler, process, EXP_READING_REQUESTED);
        pay(sampler, &sampler->requested, since);
    }
    __atomic_store_n(&control->readings_served, requested, __ATOMIC_RELEASE);
    doorbell_wake(&control->readings_served);
}
