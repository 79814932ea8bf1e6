#include "libcollector/collect/attach/operation.h"

#include "libcollector/collect/attach/entries.h"
#include "libcollector/collect/attach/filters.h"
#include "libcollector/collect/attach/safe_point.h"
#include "libcollector/collect/launch/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOST "a thread did not finish loading the collector, or the process has ended; try again"

enum { HOLDS_TRIED = 5, SEARCHES_FOR_THREAD = 100, SPARE_ROOM = 64 * 1024 };
enum { PAUSE_FOR_OTHER_TRACER = 20 * 1000 };

struct step {
    const struct operation *operation;
    struct foothold *foothold; /* shared with `collect` */
    struct crew crew;
    bool (*work)(struct step *step);
    bool is_recording;
    void (*at_safe_point)(void *context);
    void *context;
};

static void take_step(void *context)
{
    struct step *step = context;
    step->foothold->is_done = step->work(step);
    crew_release(&step->crew, 0);
}

/* Its end also frees any thread that never came to a stop. */
static bool run_apart(struct operation *operation, struct step step)
{
    struct foothold *foothold = &operation->foothold;
    step.operation = operation;
    step.foothold =
        mmap(NULL, sizeof *foothold, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (step.foothold == MAP_FAILED)
        return exp_fail(&foothold->error, "%m");
    foothold->is_done = false;
    exp_error_set(&foothold->error, "collect's helper was killed, or ran out of memory");
    *step.foothold = *foothold;
    pid_t helper = fork();
    if (helper == 0) {
        setsid();
        prctl(PR_SET_TIMERSLACK, 1);
        mem_try(take_step, &step);
        _exit(0);
    }
    if (helper < 0 || waitpid(helper, NULL, 0) != helper)
        exp_error_set(&step.foothold->error, "cannot start a helper: %m");
    *foothold = *step.foothold;
    munmap(step.foothold, sizeof *foothold);
    return foothold->is_done;
}

static bool check_filters(struct step *step)
{
    return filters_check(&step->crew,
                         *proc_root(step->crew.target->id).text ||
                             step->crew.target->status.user != geteuid(),
                         step->foothold->punished_calls, &step->foothold->error);
}

bool operation_check_filters(struct operation *operation)
{
    return run_apart(operation,
                     (struct step){.crew = {.target = &operation->target}, .work = check_filters});
}

static bool load_collector(struct step *step, struct errand *errand)
{
    const struct operation *operation = step->operation;
    struct foothold *foothold = step->foothold;
    if ((foothold->collector = operation->image.collector))
        return true;
    char *path =
        mem_format("%s/" MODULES_CORE_LIBRARY, operation->doors[EXP_DOOR_LIBRARIES].own_path);
    uint64_t handle = errand_call(errand, operation->image.dlopen, errand_put_text(errand, path),
                                  RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
    free(path);
    if (handle && target_read(step->crew.target, handle + offsetof(struct link_map, l_addr),
                              &foothold->collector, sizeof foothold->collector))
        return true;
    char cause[512] = "";
    target_read_some(step->crew.target, errand_call(errand, operation->image.dlerror, 0, 0), cause,
                     sizeof cause - 1);
    return *cause ? exp_fail(&foothold->error, "it cannot load the collector: %s", cause)
                  : exp_fail(&foothold->error, LOST);
}

static size_t room_for_request(const struct operation *operation)
{
    size_t room = SPARE_ROOM;
    for (size_t i = 0; i < operation->arguments.count; i++)
        room += strlen(operation->arguments.items[i]) + 2 * (size_t)ARCH_STATE_ALIGNMENT;
    for (size_t i = 0; i < operation->image.count; i++)
        room += operation->image.binaries[i].survey.count * sizeof(struct exp_patch_plan) +
                2 * (size_t)PATH_MAX;
    return room;
}

static void describe_arguments(const struct string_list *arguments, struct errand *errand,
                               struct exp_attach_request *request)
{
    uint64_t *words = mem_zeroed(arguments->count + 1, sizeof *words);
    for (size_t i = 0; i < arguments->count; i++)
        words[i] = errand_put_text(errand, arguments->items[i]);
    request->arguments = errand_put(errand, words, arguments->count * sizeof *words);
    request->argument_count = arguments->count;
    free(words);
}

static void describe_binaries(const struct image *image, struct errand *errand,
                              struct exp_attach_request *request)
{
    struct exp_attach_binary *binaries = mem_zeroed(image->count + 1, sizeof *binaries);
    for (size_t i = 0; i < image->count; i++) {
        const struct survey *survey = &image->binaries[i].survey;
        binaries[i].path = errand_put_text(errand, image->binaries[i].path);
        binaries[i].warning = survey->warning ? errand_put_text(errand, survey->warning) : 0;
        binaries[i].plans =
            errand_put(errand, survey->plans, survey->count * sizeof *survey->plans);
        binaries[i].plan_count = survey->count;
        binaries[i].is_essential = image->binaries[i].is_essential;
    }
    request->binaries = errand_put(errand, binaries, image->count * sizeof *binaries);
    request->binary_count = image->count;
    free(binaries);
}

static bool call_collector(struct step *step, struct errand *errand,
                           struct exp_attach_request *request)
{
    const struct operation *operation = step->operation;
    struct foothold *foothold = step->foothold;
    request->directory = errand_put_text(errand, operation->doors[EXP_DOOR_EXPERIMENT].path);
    request->own_directory =
        errand_put_text(errand, operation->doors[EXP_DOOR_EXPERIMENT].own_path);
    request->anchor = errand_put_text(errand, operation->anchor);
    describe_arguments(&operation->arguments, errand, request);
    describe_binaries(&operation->image, errand, request);
    memcpy(request->refused_calls, foothold->punished_calls, sizeof request->refused_calls);
    uint64_t address = errand_put(errand, request, sizeof *request);
    bool records = (uint8_t)errand_call(
        errand, foothold->collector + operation->image.attach_function, address, 0);
    target_read(step->crew.target, address, request, sizeof *request);
    foothold->first_site = request->first_site;
    return records || exp_fail(&foothold->error, "%.*s", (int)sizeof request->problem,
                               *request->problem ? request->problem : LOST);
}

static bool start_recording(struct step *step)
{
    const struct operation *operation = step->operation;
    struct exp_error *error = &step->foothold->error;
    struct exp_attach_request request = {.doors = {-1, -1}};
    struct errand errand;
    bool records =
        ((errand_begin(&errand, &step->crew, operation->image.stub_room,
                       room_for_request(operation)) &&
          errand_keep_errno(&errand, operation->image.errno_location)) ||
         exp_fail(error, "it has no memory to spare, or the kernel forbids changing its code "
                         "(proc_mem.force_override)")) &&
        (doors_hand_over(operation->doors, &errand, request.doors) ||
         exp_fail(error,
                  "it cannot be handed descriptors, which takes Linux 5.6 and four free ones")) &&
        load_collector(step, &errand) && call_collector(step, &errand, &request);
    for (size_t i = 0; i < EXP_DOOR_COUNT; i++)
        if (request.doors[i] >= 0)
            ERRAND_SYSCALL(&errand, close, (uint64_t)request.doors[i]);
    errand_end(&errand);
    return records;
}

/* A thread that does not stop may be waiting for one that has. */
static bool hold_all(struct step *step)
{
    for (int tries = 0; tries < HOLDS_TRIED; tries++) {
        if (crew_hold_all(&step->crew))
            return true;
        crew_release(&step->crew, 0);
        if (step->crew.denial)
            usleep(PAUSE_FOR_OTHER_TRACER);
        step->crew.denial = 0;
    }
    return exp_fail(&step->foothold->error,
                    "not all of its threads can be stopped, or it has ended");
}

static bool attach(struct step *step)
{
    const struct image *image = &step->operation->image;
    if (!safe_point_reach(&step->crew, image, &step->foothold->error))
        return false;
    step->at_safe_point(step->context);
    return start_recording(step) && hold_all(step) &&
           (entries_patch(&step->crew, step->foothold->first_site, image) ||
            exp_fail(&step->foothold->error, "its code cannot be changed: %m"));
}

bool operation_attach(struct operation *operation, void (*at_safe_point)(void *context),
                      void *context)
{
    return run_apart(operation, (struct step){.crew = {.target = &operation->target},
                                              .work = attach,
                                              .at_safe_point = at_safe_point,
                                              .context = context});
}

/* Any will do that does not hold the collector's lock. In a stopped process none may hold it. */
static pid_t thread_for_detaching(const struct step *step, bool is_stopped)
{
    const struct image *image = &step->operation->image;
    pid_t found = 0;
    for (size_t i = step->crew.count; i-- > 0;) {
        const struct crew_thread *thread = &step->crew.threads[i];
        bool may_hold_lock = crew_blocks_libcs_signals(crew_signal_mask(thread));
        if (may_hold_lock && is_stopped)
            return 0;
        if (!may_hold_lock && !thread->signal &&
            !image_is_in_stub(image, arch_state_pc(&thread->state)))
            found = thread->id;
    }
    return found;
}

static bool detach(struct step *step)
{
    const struct image *image = &step->operation->image;
    const struct target *target = step->crew.target;
    bool is_stopped = proc_status(target->id).is_stopped;
    for (int tries = 0; tries < (is_stopped ? 1 : SEARCHES_FOR_THREAD) && hold_all(step); tries++) {
        entries_restore(target, step->foothold->first_site);
        crew_release(&step->crew, step->is_recording ? thread_for_detaching(step, is_stopped) : 0);
        if (!step->is_recording)
            return true;
        if (!step->crew.count) {
            crew_nap();
            continue;
        }
        struct errand errand;
        if (errand_begin(&errand, &step->crew, image->stub_room, 0))
            errand_call(&errand, step->foothold->collector + image->detach_function, 0, 0);
        errand_end(&errand);
        return true;
    }
    return !entries_are_patched(target, step->foothold->first_site);
}

bool operation_detach(struct operation *operation, const struct target *target, bool is_recording)
{
    return (!is_recording && !entries_are_patched(target, operation->foothold.first_site)) ||
           run_apart(operation, (struct step){.crew = {.target = target},
                                              .work = detach,
                                              .is_recording = is_recording});
}
