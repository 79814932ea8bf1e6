/* Many children, threads or blocks. Prints what they cost, as a JSON object.
 * Usage: crowds children fork|clone|sys_clone|vfork|spawn COUNT
 *        crowds threads COUNT ALLOCATIONS
 *        crowds blocks COUNT SIZE */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "testsuite/scenarios/scenario.h"

enum { STACK_SIZE = 64 * 1024 };

MARK(crowd_member, 48)

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, long count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

static void print_first_and_last_tenth(double *seconds, long count)
{
    long tenth = (count + 9) / 10;
    printf("\"first\": %.9f, \"last\": %.9f", median(seconds, tenth),
           median(seconds + count - tenth, tenth));
}

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    CHECK(!clock_gettime(clock, &time));
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void print_memory(void)
{
    char line[PATH_MAX + 100];
    long mappings = 0, resident = 0;
    FILE *listing = fopen("/proc/self/smaps", "r");
    CHECK(listing);
    while (fgets(line, sizeof line, listing)) {
        if (!strncmp(line, "Rss:", 4)) {
            mappings++;
            resident += atol(line + 4) * 1024;
        }
    }
    fclose(listing);
    printf("\"mappings\": %ld, \"resident\": %ld", mappings, resident);
}

static int child_main(void *unused)
{
    crowd_member(3);
    return unused != NULL;
}

static pid_t start_child(const char *kind, char *program)
{
    static _Alignas(16) char stack[STACK_SIZE];
    char *arguments[] = {program, NULL};
    pid_t child;
    if (!strcmp(kind, "clone"))
        return clone(child_main, stack + sizeof stack, SIGCHLD, NULL);
    if (!strcmp(kind, "spawn"))
        return posix_spawn(&child, program, NULL, NULL, arguments, environ) ? -1 : child;
    if (!strcmp(kind, "vfork")) {
        if ((child = vfork()) == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            execv(program, arguments);
            _exit(1);
        }
        return child;
    }
    child = !strcmp(kind, "fork") ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(child_main(NULL));
    return child;
}

/* The cost of a child is its own processor time, and its parent's. */
static void run_children(const char *kind, long count, char *program)
{
    double *costs = calloc((size_t)count, sizeof *costs);
    CHECK(costs);
    for (long i = 0; i < count; i++) {
        struct rusage usage;
        int status;
        double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
        pid_t child = start_child(kind, program);
        CHECK(child > 0 && wait4(child, &status, 0, &usage) == child && status == 0);
        costs[i] = seconds_of(CLOCK_THREAD_CPUTIME_ID) - start +
                   (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    }
    print_first_and_last_tenth(costs, count);
    clockid_t of_parent; /* which is `collect` */
    CHECK(!clock_getcpuclockid(getppid(), &of_parent));
    printf(", \"parent\": %.6f", seconds_of(of_parent));
    free(costs);
}

static sem_t has_allocated;
static int allocations;

static void *thread_main(void *cost)
{
    double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    crowd_member(allocations);
    *(double *)cost = seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
    CHECK(!sem_post(&has_allocated));
    for (;;)
        pause();
}

/* All stay alive. The cost of one is the processor time of its allocations, and of naming it. */
static void run_threads(long count)
{
    double *costs = calloc((size_t)count, sizeof *costs);
    pthread_attr_t attributes;
    CHECK(costs && mallopt(M_ARENA_MAX, 1) && !sem_init(&has_allocated, 0, 0));
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, STACK_SIZE));
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, &attributes, thread_main, &costs[i]));
        CHECK(!sem_wait(&has_allocated));
        double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
        CHECK(!pthread_setname_np(thread, "member"));
        costs[i] += seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    print_first_and_last_tenth(costs, count);
    printf(", ");
    print_memory();
    free(costs);
}

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

/* Sizes are spread evenly up to twice `size`. */
NOINLINE void hold_blocks(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        void *block = malloc(1 + next_random() % (2 * size));
        KEEP(block);
        CHECK(block);
    }
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return child_main(NULL);
    CHECK(argc == 4 && printf("{") && !fflush(stdout));
    if (!strcmp(argv[1], "children")) {
        run_children(argv[2], atol(argv[3]), argv[0]);
    } else if (!strcmp(argv[1], "threads")) {
        allocations = atoi(argv[3]);
        run_threads(atol(argv[2]));
    } else {
        hold_blocks(atol(argv[2]), (size_t)atol(argv[3]));
        print_memory();
    }
    puts("}");
    return 0;
}
