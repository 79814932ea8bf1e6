/* Checks the calls of heapledger/live.h against known counts.  Usage: live_api CASE
 * Build it with -rdynamic and -fno-builtin. */
#include <errno.h>
#include <heapledger/heapledger.h>
#include <heapledger/live.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testsuite/programs/expect.h"

#define SITE(name, size)                       \
    void *name(void);                          \
    __attribute__((noinline)) void *name(void) \
    {                                          \
        void *volatile block = malloc(size);   \
        return block;                          \
    }
SITE(small_site, 100)
SITE(large_site, 5000)

enum { MILLISECOND = 1000000, MANY = 200000, THREADS = 4, SHARED_SLOTS = 64 };

static void *many[MANY];

static struct heapledger_counters counters(void)
{
    struct heapledger_counters now;
    EXPECT(heapledger_live_counters(&now, sizeof now), HEAPLEDGER_OK);
    return now;
}

static struct heapledger_place named(const char *name)
{
    struct heapledger_place place;
    EXPECT(heapledger_live_find(name, &place, sizeof place), HEAPLEDGER_OK);
    return place;
}

/* One stack, however the compiler treats the loop. */
static __attribute__((noinline)) void fill(void *(*site)(void), size_t count)
{
    for (volatile size_t i = 0; i < count; i++)
        many[i] = site();
}

static void check_inactive(void)
{
    struct heapledger_counters untouched = {.level = 7};
    EXPECT(heapledger_live_is_active(), 0);
    EXPECT(heapledger_live_counters(&untouched, sizeof untouched), HEAPLEDGER_INACTIVE);
    EXPECT(untouched.level, 7);
    EXPECT(heapledger_live_places(0, NULL, 0, 0), HEAPLEDGER_INACTIVE);
    EXPECT(heapledger_live_find("main", NULL, 0), HEAPLEDGER_INACTIVE);
    EXPECT(heapledger_live_blocks(2, NULL, 0, 0), HEAPLEDGER_INACTIVE);
    EXPECT(heapledger_live_dump(STDOUT_FILENO, HEAPLEDGER_TEXT, 0), HEAPLEDGER_INACTIVE);
    EXPECT(heapledger_live_reset(), HEAPLEDGER_INACTIVE);
    EXPECT(heapledger_live_suspend(), HEAPLEDGER_INACTIVE);
}

static void check_calls(void)
{
    volatile size_t too_much = SIZE_MAX / 2;
    heapledger_live_reset();
    uint64_t start = counters().level;
    void *blocks[] = {malloc(10), calloc(4, 5), strdup("abc"), aligned_alloc(64, 128), NULL};
    EXPECT(posix_memalign(&blocks[4], 32, 38), 0);
    blocks[0] = realloc(blocks[0], 1000);
    EXPECT(malloc(too_much) == NULL, 1);
    EXPECT(counters().level - start, 1190);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    struct heapledger_counters end = counters();
    EXPECT(end.level, start);
    EXPECT(end.peak, start + 1190);
    EXPECT(end.peak_margin, 0);
    EXPECT(end.allocations, 6);
    EXPECT(end.frees, 6);
    EXPECT(end.bytes_allocated, 1200);
    EXPECT(end.bytes_freed, 1200);
    EXPECT(end.malloc_calls, 1);
    EXPECT(end.calloc_calls, 1);
    EXPECT(end.realloc_calls, 1);
    EXPECT(end.strdup_calls, 1);
    EXPECT(end.memalign_calls, 2);
    EXPECT(end.free_calls, 5);
    EXPECT(end.memalign_free_calls, 2);
    EXPECT(end.failed_calls, 1);
    EXPECT(end.stopped, 0);
    collector_terminate_expt();
    EXPECT(counters().stopped, 1);
}

static void check_segments(void)
{
    uint64_t start = counters().level;
    int id = shmget(IPC_PRIVATE, 1 << 20, 0600);
    void *segment = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    EXPECT(counters().level - start, 1 << 20);
    EXPECT(counters().segment_bytes, 1 << 20);
    EXPECT(shmdt(segment), 0);
    EXPECT(counters().level, start);
    EXPECT(counters().segment_bytes, 0);
    EXPECT(counters().shmat_calls, 1);
    EXPECT(counters().shmdt_calls, 1);
}

static void check_places(void)
{
    fill(small_site, 1);
    fill(large_site, 10);
    usleep(20000);
    for (int i = 0; i < 4; i++)
        free(many[i]);
    struct heapledger_place top[2], place = named("large_site");
    EXPECT(place.bytes, 50000);
    EXPECT(place.allocations, 10);
    EXPECT(place.freed_bytes, 20000);
    EXPECT(place.frees, 4);
    EXPECT(place.live_bytes, 30000);
    EXPECT(place.live_blocks, 6);
    EXPECT(place.mean_life >= 19 * (uint64_t)MILLISECOND, 1);
    EXPECT(place.longest_life >= place.mean_life, 1);
    EXPECT(heapledger_live_places(50001, top, 2, sizeof *top), 0);
    EXPECT(heapledger_live_places(100, top, 2, sizeof *top), 2);
    EXPECT(top[0].id, place.id);
    EXPECT(top[1].id, named("small_site").id);
    EXPECT(heapledger_live_place_of(many[9], top, sizeof *top), HEAPLEDGER_OK);
    EXPECT(top[0].id, place.id);
    EXPECT(heapledger_live_place_of(many[0], top, sizeof *top), HEAPLEDGER_NOT_FOUND);
    EXPECT(heapledger_live_find("large", top, sizeof *top), HEAPLEDGER_NOT_FOUND);
    EXPECT(heapledger_live_place(place.id + (UINT64_C(1) << 32), top, sizeof *top),
           HEAPLEDGER_NOT_FOUND);

    char location[1000], cut[7];
    long length = heapledger_live_location(place.id, location, sizeof location);
    EXPECT(length, strlen(location));
    EXPECT(named(location).id, place.id);
    EXPECT(heapledger_live_location(place.id, cut, sizeof cut), length);
    EXPECT(strcmp(cut, "malloc"), 0);

    struct heapledger_block blocks[8];
    EXPECT(heapledger_live_blocks(place.id, blocks, 8, sizeof *blocks), 6);
    uint64_t addresses = 0;
    for (int i = 0; i < 6; i++) {
        addresses += blocks[i].address - (uintptr_t)many[4 + i];
        EXPECT(blocks[i].size, 5000);
        EXPECT(blocks[i].age >= 19 * (uint64_t)MILLISECOND, 1);
    }
    EXPECT(addresses, 0);
}

static void collect_garbage(size_t count)
{
    __collector_heap_record(HEAPLEDGER_RECORD_GENERATION, count, NULL);
}

/* Of three large blocks, the first sees two more and a collection, and the second 30,000 bytes and
 * three collections more. The count of collections outgrows the bits that a block has for it. */
static void check_ages(void)
{
    const size_t start = ((size_t)1 << 32) - 2;
    collect_garbage(start);
    fill(large_site, 3);
    void *second = many[1], *third = many[2];
    collect_garbage(start + 1);
    free(many[0]);
    fill(small_site, 300);
    collect_garbage(start + 4);
    free(second);
    struct heapledger_place place = named("large_site");
    EXPECT(place.mean_life_bytes, (10000 + 35000) / 2);
    EXPECT(place.longest_life_bytes, 35000);
    EXPECT(place.mean_life_generations == 2.5, 1);
    EXPECT(place.longest_life_generations, 4);
    EXPECT(counters().generation, start + 4);

    struct heapledger_block block;
    heapledger_live_reset();
    EXPECT(heapledger_live_blocks(place.id, &block, 1, sizeof block), 1);
    EXPECT(block.age_bytes, 30000);
    EXPECT(block.age_generations, 4);
    EXPECT(named("large_site").longest_life_bytes, 0);
    free(third);
    EXPECT(named("large_site").mean_life_bytes, 30000);
}

/* A program that was built for the first release has shorter elements. */
static void check_first_release(void)
{
    enum { PLACE_WORDS = 9, BLOCK_WORDS = 5 };
    uint64_t places[2 * PLACE_WORDS + 1] = {0}, blocks[2 * BLOCK_WORDS + 1] = {0};
    fill(small_site, 1);
    fill(large_site, 3);
    free(many[0]);
    EXPECT(heapledger_live_places(0, (void *)places, 2, PLACE_WORDS * sizeof *places), 2);
    EXPECT(places[1] == 10000 && places[6] == 1 && places[PLACE_WORDS + 1] == 100, 1);
    EXPECT(heapledger_live_blocks(places[0], (void *)blocks, 2, BLOCK_WORDS * sizeof *blocks), 2);
    EXPECT(blocks[4] == 5000 && blocks[BLOCK_WORDS + 1] == 5000, 1);
    EXPECT(places[2 * PLACE_WORDS] | blocks[2 * BLOCK_WORDS], 0);
}

static void check_sizes(void)
{
    uint64_t words[64];
    fill(large_site, 1);
    memset(words, 0xff, sizeof words);
    EXPECT(heapledger_live_counters((void *)words, sizeof *words), HEAPLEDGER_OK);
    EXPECT(words[0], 5000);
    EXPECT(words[1], UINT64_MAX);
    EXPECT(heapledger_live_counters((void *)words, sizeof words), HEAPLEDGER_OK);
    EXPECT(words[63], 0);
    EXPECT(heapledger_live_counters(NULL, sizeof words), HEAPLEDGER_FAILED);
    EXPECT(errno, EINVAL);
}

static void check_reset(void)
{
    fill(large_site, 10);
    free(many[0]);
    heapledger_live_reset();
    EXPECT(counters().bytes_allocated, 0);
    EXPECT(counters().level, 45000);
    EXPECT(counters().peak, 45000);
    EXPECT(named("large_site").bytes, 0);
    EXPECT(named("large_site").longest_life, 0);
    free(many[1]);
    EXPECT(named("large_site").frees, 1);
    EXPECT(named("large_site").live_bytes, 40000);
    EXPECT(counters().peak, 45000);
}

static void *allocate_elsewhere(void *unused)
{
    (void)unused;
    return small_site();
}

static void check_suspend(void)
{
    pthread_t thread;
    fill(large_site, 1);
    heapledger_live_suspend();
    heapledger_live_suspend();
    heapledger_live_resume();
    free(small_site());
    free(many[0]);
    EXPECT(counters().malloc_calls, 1);
    EXPECT(counters().free_calls, 1);
    EXPECT(counters().level, 0);
    pthread_create(&thread, NULL, allocate_elsewhere, NULL);
    pthread_join(thread, NULL);
    heapledger_live_resume();
    fill(large_site, 1);
    EXPECT(counters().level, 5100);
}

static void check_fork(void)
{
    fill(large_site, 10);
    if (fork() == 0) {
        free(many[0]);
        fill(small_site, 3);
        EXPECT(counters().level, 300);
        EXPECT(counters().frees, 0);
        EXPECT(named("small_site").live_blocks, 3);
        exit(0);
    }
    int status;
    wait(&status);
    EXPECT(status, 0);
    EXPECT(counters().level, 50000);
    EXPECT(heapledger_live_blocks(named("large_site").id, NULL, 0, 0), 10);
}

static void check_many(void)
{
    fill(small_site, MANY);
    for (size_t i = 0; i < MANY; i += 2)
        free(many[i]);
    EXPECT(named("small_site").live_blocks, MANY / 2);
    EXPECT(heapledger_live_blocks(named("small_site").id, NULL, 0, 0), MANY / 2);
    EXPECT(counters().lost, 0);
}

static void check_file_limit(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
    check_many();
}

static void check_no_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    check_many();
}

static void check_other_user(void)
{
    EXPECT(setuid(65534), 0);
    check_many();
}

/* Blocks pass between threads, and realloc hands addresses over before it reports that. */
static void *trade(void *unused)
{
    for (size_t i = 0; i < MANY; i++) {
        void *block = realloc(small_site(), 2000 + i % 3 * 100);
        free(__atomic_exchange_n(&many[i % SHARED_SLOTS], block, __ATOMIC_ACQ_REL));
    }
    return unused;
}

static void run_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void check_threads(void)
{
    run_threads(allocate_elsewhere);
    heapledger_live_reset();
    uint64_t start = counters().level;
    run_threads(trade);
    for (size_t i = 0; i < SHARED_SLOTS; i++)
        free(many[i]);
    struct heapledger_counters end = counters();
    EXPECT(end.level, start);
    EXPECT(end.realloc_calls, THREADS * MANY);
    EXPECT(end.frees, 2 * THREADS * MANY);
    EXPECT(end.peak <= start + (SHARED_SLOTS + THREADS) * UINT64_C(2200) + end.peak_margin, 1);
    EXPECT(named("small_site").frees, THREADS * MANY);
    EXPECT(heapledger_live_blocks(named("small_site").id, NULL, 0, 0), 0);
}

static volatile sig_atomic_t handled;

static void attach_in_handler(int number)
{
    (void)number;
    int id = shmget(IPC_PRIVATE, 4096, 0600);
    void *segment = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    EXPECT(counters().segment_bytes, 4096);
    shmdt(segment);
    handled++;
}

static void check_signals(void)
{
    uint64_t rounds = 0;
    signal(SIGALRM, attach_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (; handled < 200; rounds++)
        free(small_site());
    signal(SIGALRM, SIG_IGN);
    EXPECT(counters().malloc_calls, rounds);
    EXPECT(counters().shmdt_calls, handled);
    EXPECT(counters().level, 0);
}

static void check_dump_failure(void)
{
    int ends[2];
    EXPECT(pipe(ends), 0);
    close(ends[0]);
    EXPECT(heapledger_live_dump(ends[1], HEAPLEDGER_CSV, 0), HEAPLEDGER_FAILED);
    EXPECT(errno, EPIPE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*check)(void);
    } cases[] = {
#define CASE(name) {#name, check_##name}
        CASE(inactive),   CASE(calls),          CASE(segments),   CASE(places),  CASE(sizes),
        CASE(reset),      CASE(suspend),        CASE(fork),       CASE(many),    CASE(threads),
        CASE(file_limit), CASE(no_descriptors), CASE(other_user), CASE(signals), CASE(dump_failure),
        CASE(ages),       CASE(first_release),
    };
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].check();
            return 0;
        }
    }
    return 2;
}
