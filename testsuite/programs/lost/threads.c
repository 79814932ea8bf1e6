/* Pointers that threads hold, or held. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

#include "cases.h"

static __thread void *volatile local;
static pthread_key_t plain_key, freeing_key;
static sem_t ready;
static pid_t worker_id;

static void say_ready(void)
{
    worker_id = gettid();
    CHECK(!sem_post(&ready));
}

/* Returns once the thread has called say_ready(). */
static pthread_t start(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK(!sem_init(&ready, 0, 0) && !pthread_create(&thread, NULL, work, argument));
    while (sem_wait(&ready))
        CHECK(errno == EINTR);
    return thread;
}

static void wait_for_its_end(void)
{
    while (tgkill(getpid(), worker_id, 0) == 0)
        sched_yield();
}

static NOINLINE void stay(void)
{
    say_ready();
    for (;;)
        pause();
}

static NOINLINE void fill_local(size_t size)
{
    local = block_of(size);
}

static void tls_of_main(void)
{
    fill_local(100);
    fill_local(200);
}

static void *fill_local_and_stay(void *unused)
{
    fill_local(300);
    lose(31);
    wipe_stack();
    stay();
    return unused;
}

static void tls_of_running_thread(void)
{
    start(fill_local_and_stay, NULL);
}

static void *fill_local_and_end(void *unused)
{
    fill_local(400);
    say_ready();
    return unused;
}

static void tls_of_joined_thread(void)
{
    CHECK(!pthread_join(start(fill_local_and_end, NULL), NULL));
    lose(33);
}

static void *fill_keys(void *unused)
{
    CHECK(!pthread_setspecific(plain_key, block_of(500)));
    CHECK(!pthread_setspecific(freeing_key, block_of(600)));
    say_ready();
    return unused;
}

static void keys(void)
{
    CHECK(!pthread_key_create(&plain_key, NULL) && !pthread_key_create(&freeing_key, free));
    CHECK(!pthread_join(start(fill_keys, NULL), NULL));
    fill_keys(NULL);
}

/* Frees neither its argument nor its result. */
static void *answer(void *question)
{
    KEEP(question);
    lose(37);
    say_ready();
    return block_of(800);
}

static void joined_thread(void)
{
    CHECK(!pthread_join(start(answer, block_of(700)), NULL));
}

static void unjoined_thread(void)
{
    start(answer, block_of(700));
    wait_for_its_end();
}

static void *detach_and_answer(void *question)
{
    CHECK(!pthread_detach(pthread_self()));
    return answer(question);
}

static void detached_thread(void)
{
    start(detach_and_answer, block_of(700));
    wait_for_its_end();
}

static void *hold_on_stack(void *unused)
{
    lose(39);
    wipe_stack();
    void *volatile held = block_of(900);
    stay();
    free(held);
    return unused;
}

static void blocked_threads(void)
{
    for (int i = 0; i < 3; i++)
        start(hold_on_stack, NULL);
}

static void *exit_from_here(void *unused)
{
    (void)unused;
    lose(41);
    wipe_stack();
    exit(0);
}

static void exit_from_a_thread(void)
{
    void *volatile held = block_of(1000);
    start(exit_from_here, NULL);
    free(held);
}

static const struct named_case cases[] = {
    CASE(tls_of_main),          CASE(tls_of_running_thread),
    CASE(tls_of_joined_thread), CASE(keys),
    CASE(joined_thread),        CASE(unjoined_thread),
    CASE(detached_thread),      CASE(blocked_threads),
    CASE(exit_from_a_thread),
};

MAIN(cases)
