/* Preloaded into an interpreter, this allocates where the interpreter's state is absent or gone:
 * before main, on a thread of its own, as threads end, and at exit. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIZE = 77777 };

static pthread_key_t key;

static void allocate(void *unused)
{
    (void)unused;
    void *volatile block = malloc(SIZE);
    free(block);
}

static void *keep_allocating(void *unused)
{
    for (;; usleep(1000))
        allocate(unused);
    return NULL;
}

struct start {
    void *(*function)(void *);
    void *argument;
};

static void *run_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    allocate(NULL);
    pthread_setspecific(key, &key);
    return start.function(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    *start = (struct start){function, argument};
    return create(thread, attributes, run_thread, start);
}

__attribute__((constructor)) static void construct(void)
{
    pthread_t thread;
    pthread_key_create(&key, allocate);
    allocate(NULL);
    pthread_create(&thread, NULL, keep_allocating, NULL);
}

__attribute__((destructor)) static void destruct(void)
{
    allocate(NULL);
}
