#include "libcollector/collect/attach/crew.h"

#include "experiments/format/clock.h"
#include "libcollector/collect/units.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread stops late if it waits for a disk, a processor, or the exec of its vfork child. */
#define PATIENCE SECOND

enum { NAP_MICROSECONDS = 20, SEARCHED_STACK_WORDS = 4096 };

uint64_t crew_now(void)
{
    return exp_clock_now(&(struct exp_clock){0});
}

void crew_nap(void)
{
    usleep(NAP_MICROSECONDS);
}

static struct crew_thread *find(const struct crew *crew, pid_t id)
{
    for (size_t i = 0; i < crew->count; i++)
        if (crew->threads[i].id == id)
            return &crew->threads[i];
    return NULL;
}

static void admit(void *context, uint32_t number)
{
    struct crew *crew = context;
    pid_t id = (pid_t)number;
    if (find(crew, id))
        return;
    /* One that never came to a stop before is still ours. */
    int error = ptrace(PTRACE_SEIZE, id, 0, 0) == 0 ? 0 : errno;
    if (ptrace(PTRACE_INTERRUPT, id, 0, 0) == 0 && (!error || proc_status(number).is_alive))
        *MEM_APPEND(crew->threads, crew->count) = (struct crew_thread){.id = id};
    else if (error != ESRCH && proc_status(number).is_alive)
        crew->denial = error;
}

/* An exec waits until we have seen to the threads that it has ended. The first thread's end is for
 * the process's parent to hear. */
static bool has_ended(const struct crew *crew, pid_t id)
{
    if (proc_status((uint32_t)id).is_alive)
        return false;
    if ((uint32_t)id != crew->target->pid)
        waitpid(id, NULL, __WALL | WNOHANG);
    return true;
}

static bool await_stops(struct crew *crew, uint64_t deadline)
{
    for (unsigned round = 1;; round++) {
        bool is_still = true;
        for (size_t i = crew->count; i-- > 0;) {
            struct crew_thread *thread = &crew->threads[i];
            if (thread->is_stopped || (thread->is_stopped = tracing_has_stopped(
                                           thread->id, &thread->state, &thread->signal)))
                continue;
            if (round % 8 == 0 && has_ended(crew, thread->id))
                *thread = crew->threads[--crew->count];
            else
                is_still = false;
        }
        if (is_still || crew_now() > deadline)
            return is_still;
        crew_nap();
    }
}

struct crew_thread *crew_hold(struct crew *crew, pid_t id)
{
    admit(crew, (uint32_t)id);
    return await_stops(crew, crew_now() + PATIENCE) ? find(crew, id) : NULL;
}

/* A thread that still ran may have started another, so it goes on until a listing has no new one.
 */
bool crew_hold_all(struct crew *crew)
{
    uint64_t deadline = crew_now() + PATIENCE;
    for (bool has_newcomers = true; has_newcomers;) {
        size_t known = crew->count;
        if (!proc_each_number(crew->target->pid, "task", admit, crew) || crew->denial)
            return false;
        has_newcomers = crew->count != known;
        if (!await_stops(crew, deadline))
            return false;
    }
    return crew->count &&
           target_read(crew->target, arch_state_pc(&crew->threads->state) - 1, &(char){0}, 1);
}

void crew_release(struct crew *crew, pid_t kept)
{
    struct crew_thread *found = find(crew, kept), copy = found ? *found : (struct crew_thread){0};
    for (struct crew_thread *thread = crew->threads; thread < crew->threads + crew->count; thread++)
        if (thread != found && (thread->is_stopped ||
                                tracing_has_stopped(thread->id, &thread->state, &thread->signal)))
            tracing_resume(thread->id, PTRACE_DETACH, thread->signal);
    free(crew->threads);
    crew->threads = NULL;
    crew->count = 0;
    if (copy.id)
        *MEM_APPEND(crew->threads, crew->count) = copy;
}

uint64_t crew_signal_mask(const struct crew_thread *thread)
{
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, thread->id, sizeof mask, &mask);
    return mask;
}

bool crew_blocks_libcs_signals(uint64_t mask)
{
    return mask >> __SIGRTMIN & 1;
}

void crew_each_signal_frame(const struct crew *crew, const struct crew_thread *thread,
                            void (*visit)(void *context, uint64_t address, const uint64_t *words),
                            void *context)
{
    uint64_t words[SEARCHED_STACK_WORDS];
    uint64_t start = arch_state_stack(&thread->state) & -sizeof *words;
    size_t count = target_read_some(crew->target, start, words, sizeof words) / sizeof *words;
    for (size_t i = 0; i + ARCH_FRAME_WORDS <= count; i++)
        if (arch_is_signal_frame(words + i))
            visit(context, start + i * sizeof *words, words + i);
}
