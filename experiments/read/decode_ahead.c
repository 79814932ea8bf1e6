#include "experiments/read/decode_ahead.h"

#include "experiments/base/memory.h"
#include "experiments/base/thread.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    /* Under a lower limit, the replay may need the 6 MB that all this takes. */
    LEAST_ADDRESS_SPACE = 256 << 20,
    /* A lane whose thread has gone to sleep loses its jobs after so many chunks of others. */
    LONGEST_WAIT = 8 * CHUNKS_AHEAD,
};

/* A job belongs to the second thread while it runs, and otherwise to the first. */
enum job_state { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_DONE };

struct job {
    _Atomic enum job_state state;
    _Atomic uint64_t number; /* in the order of submission */
    struct exp_packed_chunk record;
    void *payload;
    Heap_packet *packets;
    /* Only the first thread uses these. */
    const void *owner; /* NULL if nobody wants it any more */
    uint64_t takes_before;
};

struct decode_ahead {
    struct job jobs[CHUNKS_AHEAD], *reserved;
    uint64_t submissions, takes;
    struct pack_codec *codec;
    pthread_t thread;
    sem_t news;
    atomic_bool stops;
};

static bool move_job(struct job *job, enum job_state from, enum job_state to)
{
    return atomic_compare_exchange_strong(&job->state, &from, to);
}

static struct job *oldest_queued(struct decode_ahead *ahead)
{
    struct job *oldest = NULL;
    for (struct job *job = ahead->jobs; job < ahead->jobs + CHUNKS_AHEAD; job++)
        if (job->state == JOB_QUEUED && (!oldest || job->number < oldest->number))
            oldest = job;
    return oldest;
}

static void do_jobs(void *context)
{
    struct decode_ahead *ahead = context;
    while (!ahead->stops) {
        struct job *job = oldest_queued(ahead);
        if (!job)
            sem_wait(&ahead->news);
        else if (move_job(job, JOB_QUEUED, JOB_RUNNING))
            job->state = pack_decode(ahead->codec, job->payload, job->record.payload_size,
                                     job->packets, job->record.packet_count)
                             ? JOB_DONE
                             : JOB_IDLE;
    }
}

/* If memory runs out here, the thread just ends. */
static void *run_thread(void *ahead)
{
    mem_try(do_jobs, ahead);
    return NULL;
}

static bool has_means(void)
{
    cpu_set_t processors;
    struct rlimit addresses;
    return (sched_getaffinity(0, sizeof processors, &processors) != 0 ||
            CPU_COUNT(&processors) > 1) &&
           (getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur >= LEAST_ADDRESS_SPACE);
}

struct decode_ahead *decode_ahead_start(struct pack_codec *codec)
{
    if (!has_means())
        return NULL;
    struct decode_ahead *ahead = mem_zeroed(1, sizeof *ahead);
    ahead->codec = codec;
    sem_init(&ahead->news, false, 0);
    if (thread_start(&ahead->thread, THREAD_USUAL_STACK, run_thread, ahead))
        return ahead;
    sem_destroy(&ahead->news);
    free(ahead);
    return NULL;
}

void decode_ahead_stop(struct decode_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->stops = true;
    decode_ahead_wake(ahead);
    pthread_join(ahead->thread, NULL);
    for (size_t i = 0; i < CHUNKS_AHEAD; i++) {
        free(ahead->jobs[i].payload);
        free(ahead->jobs[i].packets);
    }
    pack_codec_destroy(ahead->codec);
    sem_destroy(&ahead->news);
    free(ahead);
}

/* Gives whether it is idle now. */
static bool withdraw(struct job *job)
{
    job->owner = NULL;
    return move_job(job, JOB_QUEUED, JOB_IDLE) || move_job(job, JOB_DONE, JOB_IDLE) ||
           job->state == JOB_IDLE;
}

void *decode_ahead_reserve(struct decode_ahead *ahead, const void *owner,
                           const struct exp_packed_chunk *record)
{
    for (struct job *job = ahead->jobs; job < ahead->jobs + CHUNKS_AHEAD; job++) {
        if ((job->owner && ahead->takes - job->takes_before < LONGEST_WAIT) || !withdraw(job))
            continue;
        job->payload = mem_resize(job->payload, record->payload_size, 1);
        job->packets = mem_resize(job->packets, record->packet_count, sizeof *job->packets);
        job->record = *record;
        job->owner = owner;
        job->takes_before = ahead->takes;
        ahead->reserved = job;
        return job->payload;
    }
    return NULL;
}

void decode_ahead_submit(struct decode_ahead *ahead)
{
    ahead->reserved->number = ahead->submissions++;
    ahead->reserved->state = JOB_QUEUED;
}

void decode_ahead_wake(struct decode_ahead *ahead)
{
    sem_post(&ahead->news);
}

bool decode_ahead_take(struct decode_ahead *ahead, const void *owner,
                       const struct exp_packed_chunk *record, Heap_packet **buffer)
{
    ahead->takes++;
    for (struct job *job = ahead->jobs; job < ahead->jobs + CHUNKS_AHEAD; job++) {
        if (job->owner != owner || memcmp(&job->record, record, sizeof *record) != 0)
            continue;
        bool is_ready = job->state == JOB_DONE;
        if (is_ready) {
            Heap_packet *packets = job->packets;
            job->packets = *buffer;
            *buffer = packets;
        }
        withdraw(job);
        return is_ready;
    }
    return false;
}
