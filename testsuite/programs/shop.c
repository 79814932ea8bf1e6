/* A small server with a leak, a list that grows, a cache, a spike, a thread and a child.
 * The argument: how many requests. */
#include <heapledger/heapledger.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

enum { CACHED = 100, SEGMENTS = 50 };

struct session {
    struct session *next;
    char name[504];
};

static struct session *volatile sessions;
static void *volatile cache[CACHED], *volatile latest;

OWN_FRAME static void *make_buffer(size_t size)
{
    char *buffer = latest = malloc(size); /* the place */
    memset(buffer, 1, size);
    return latest;
}

OWN_FRAME static void warm_up(void)
{
    void *tables = make_buffer(8 << 20);
    usleep(20000);
    free(tables);
}

OWN_FRAME static void log_request(void)
{
    make_buffer(10000); /* the leak */
    latest = NULL;
}

OWN_FRAME static void open_session(void)
{
    struct session *session = calloc(1, sizeof *session);
    session->next = sessions;
    sessions = session;
}

OWN_FRAME static void cache_page(int request)
{
    free(cache[request % CACHED]);
    cache[request % CACHED] = malloc(8192);
}

OWN_FRAME static void export_report(void)
{
    free(latest = malloc(6 << 20));
    latest = NULL;
}

OWN_FRAME static void serve(int request)
{
    log_request();
    open_session();
    cache_page(request);
    if (request == 50)
        export_report();
    usleep(300);
}

static void *build_index(void *unused)
{
    void *volatile segments[SEGMENTS];
    pthread_setname_np(pthread_self(), "indexer");
    for (int i = 0; i < SEGMENTS; i++)
        segments[i] = malloc(20000);
    usleep(20000);
    for (int i = 0; i < SEGMENTS; i++)
        free(segments[i]);
    return unused;
}

int main(int argc, char **argv)
{
    int requests = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 300;
    pthread_t indexer;
    warm_up();
    pthread_create(&indexer, NULL, build_index, NULL);
    pthread_join(indexer, NULL);
    collector_sample("ready");
    for (int request = 0; request < requests; request++)
        serve(request);
    collector_sample("drained");
    if (fork() == 0)
        _exit(!make_buffer(1234));
    wait(NULL);
    return 0;
}
