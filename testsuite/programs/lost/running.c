/* Programs that are asked while they run, that fork, or that cannot be held. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <heapledger/heapledger.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "cases.h"

struct node {
    struct node *next;
    char text[92];
};

struct node *sessions, *recent, *settings;

static NOINLINE void push(struct node **list, int count)
{
    while (count--) {
        struct node *node = calloc(1, sizeof *node);
        node->next = *list;
        *list = node;
    }
}

static NOINLINE void clear(struct node **list)
{
    while (*list) {
        struct node *next = (*list)->next;
        free(*list);
        *list = next;
    }
}

static pthread_t start(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, work, argument));
    return thread;
}

/* Loses 1,000 bytes. `recent` is renewed, and only `sessions` grows. */
static NOINLINE void serve_requests(void)
{
    push(&sessions, 10);
    clear(&recent);
    push(&recent, 500);
    lose(1000);
    wipe_stack();
}

static void two_markers(void)
{
    push(&settings, 2000);
    serve_requests();
    collector_sample("warm");
    serve_requests();
    serve_requests();
    collector_sample("later");
    clear(&settings);
    serve_requests();
}

static void server(void)
{
    serve_requests();
    CHECK(!close(creat("ready", 0666)));
    for (;;)
        pause();
}

static volatile int is_done;

/* A pointer is often only in a register here, or on its way through realloc. */
static void *shuffle(void *unused)
{
    struct node *list = NULL;
    for (unsigned round = 0; !is_done; round++) {
        push(&list, 20);
        for (struct node **link = &list; *link; link = &(*link)->next)
            *link = realloc(*link, sizeof **link + round % 7 * 100);
        clear(&list);
        usleep(round % 64 ? 0 : 1);
    }
    return unused;
}

static void busy_threads(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = start(shuffle, NULL);
    for (int i = 0; i < 12; i++) {
        usleep(500);
        collector_sample("busy");
    }
    is_done = 1;
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

enum { LONG_WRITE = 1 << 20, WAITERS = 5 };
static int events, news[2], flood[2];
static volatile pid_t waiter_ids[WAITERS];

static void *wait_in_a_call(void *number)
{
    static char bytes[LONG_WRITE];
    struct epoll_event event;
    void *volatile held = block_of(100);
    waiter_ids[(long)number] = gettid();
    if ((long)number == 0)
        CHECK(epoll_wait(events, &event, 1, -1) == 1);
    else if ((long)number == 1)
        CHECK(epoll_wait(events, &event, 1, 100000) == 1);
    else if ((long)number == 2)
        CHECK(poll(&(struct pollfd){news[0], POLLIN, 0}, 1, 100000) == 1);
    else if ((long)number == 3)
        CHECK(read(news[0], &event, 1) == 1);
    else
        CHECK(write(flood[1], bytes, sizeof bytes) == sizeof bytes);
    free(held);
    return NULL;
}

static int is_asleep(pid_t thread)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    int file = open(text, O_RDONLY);
    CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0 && !close(file));
    return strstr(text, ") S ") != NULL;
}

/* The kernel has the only pointer to this block. */
static NOINLINE void watch_connection(void)
{
    struct epoll_event event = {EPOLLIN, {.ptr = block_of(800)}};
    CHECK(!epoll_ctl(events, EPOLL_CTL_ADD, news[0], &event));
}

static void waiting_threads(void)
{
    pthread_t threads[WAITERS];
    CHECK(!pipe(news) && !pipe(flood) && (events = epoll_create1(0)) >= 0);
    watch_connection();
    wipe_stack();
    for (long i = 0; i < WAITERS; i++) {
        threads[i] = start(wait_in_a_call, (void *)i);
        while (!waiter_ids[i] || !is_asleep(waiter_ids[i]))
            usleep(100);
    }
    collector_sample("waiting");
    char bytes[4096];
    CHECK(write(news[1], "ab", 2) == 2);
    for (ssize_t left = LONG_WRITE, size; left; left -= size)
        CHECK((size = read(flood[0], bytes, sizeof bytes)) > 0);
    for (int i = 0; i < WAITERS; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static NOINLINE void *sleep_on(void *word)
{
    waiter_ids[0] = gettid();
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
    abort();
}

/* Leaves a thread asleep on a futex in a page of its own. Nothing will ever wake it. */
static int *abandon_sleeper(void)
{
    int *word = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lose(10);
    wipe_stack();
    start(sleep_on, word);
    while (!waiter_ids[0] || !is_asleep(waiter_ids[0]))
        usleep(100);
    return word;
}

static void mark_and_linger(void)
{
    heapledger_mark("abandoned");
    while (!is_asleep(waiter_ids[0]))
        usleep(100);
}

static void futex_reused(void)
{
    memset(abandon_sleeper(), 0xa5, sizeof(int));
    mark_and_linger();
}

static void futex_unmapped(void)
{
    CHECK(!mprotect(abandon_sleeper(), 1, PROT_NONE));
    mark_and_linger();
}

static NOINLINE void hang_on_inherited(struct node *list, size_t size)
{
    while (list->next)
        list = list->next;
    list->next = block_of(size);
}

static NOINLINE void be_grandchild(void)
{
    hang_on_inherited(sessions, 333);
    lose(44);
    wipe_stack();
}

/* What hangs from `recent` is lost with it. */
static NOINLINE void be_child(void)
{
    hang_on_inherited(sessions, 222);
    hang_on_inherited(recent, 111);
    struct node *first = recent;
    recent = NULL;
    free(first);
    wipe_stack();
    IN_CHILD(be_grandchild());
}

/* The parent frees all before the child looks. */
static void forks(void)
{
    int turn[2];
    push(&sessions, 5);
    push(&recent, 5);
    CHECK(!pipe(turn));
    pid_t child = fork();
    if (child == 0) {
        CHECK(read(turn[0], turn, 1) == 1);
        be_child();
        wipe_stack();
        exit(0);
    }
    clear(&sessions);
    clear(&recent);
    CHECK(write(turn[1], "", 1) == 1);
    await_success(child);
}

static void *stay(void *channel)
{
    pid_t id = gettid();
    CHECK(write(*(int *)channel, &id, sizeof id) == sizeof id);
    for (;;)
        pause();
}

static void with_a_thread(void)
{
    int ready[2];
    pid_t id;
    lose(10);
    CHECK(!pipe(ready));
    start(stay, &ready[1]);
    CHECK(read(ready[0], &id, sizeof id) == sizeof id);
}

/* The parent is the debugger of the child's second thread. */
static void debugged(void)
{
    int ready[2], turn[2];
    pid_t thread;
    CHECK(!pipe(ready) && !pipe(turn));
    pid_t child = fork();
    if (child == 0) {
        lose(10);
        start(stay, &ready[1]);
        exit(read(turn[0], turn, 1) != 1);
    }
    CHECK(read(ready[0], &thread, sizeof thread) == sizeof thread);
    CHECK(!ptrace(PTRACE_SEIZE, thread, 0, 0) && write(turn[1], "", 1) == 1);
    CHECK(waitpid(thread, NULL, __WALL) == thread);
    await_success(child);
}

static void secretive(void)
{
    lose(10);
    CHECK(!prctl(PR_SET_DUMPABLE, 0));
}

static void killed(void)
{
    lose(10);
    raise(SIGKILL);
}

static void paused(void)
{
    collector_pause();
    push(&sessions, 1);
    collector_resume();
    hang_on_inherited(sessions, 10);
}

static void stopped(void)
{
    lose(10);
    collector_terminate_expt();
}

static void large(void)
{
    enum { SIZE = 40 << 20 };
    memset(sessions = block_of(SIZE), 'x', SIZE);
    lose(10);
}

static void secret(void)
{
    for (int i = 0; i < 1000; i++) {
        push(&sessions, 1);
        strcpy(sessions->text, "correct horse battery staple");
    }
}

static NOINLINE void lose_long_list(void)
{
    push(&recent, 1000000);
    recent = NULL;
}

static void long_lists(void)
{
    push(&sessions, 1000000);
    lose_long_list();
    wipe_stack();
}

static const struct named_case cases[] = {
    CASE(two_markers), CASE(server),        CASE(busy_threads), CASE(waiting_threads),
    CASE(forks),       CASE(with_a_thread), CASE(debugged),     CASE(secretive),
    CASE(killed),      CASE(paused),        CASE(stopped),      CASE(large),
    CASE(secret),      CASE(long_lists),    CASE(futex_reused), CASE(futex_unmapped),
};

MAIN(cases)
