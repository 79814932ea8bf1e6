/* Each way to name a thread. A thread allocates a size of its own, which tells it in the report.
 * The argument says how the process ends: exit, kill or exec. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;
static pthread_barrier_t meeting;

static void allocate(size_t size)
{
    sink = malloc(size);
}

static void name_self(const char *name)
{
    assert(pthread_setname_np(pthread_self(), name) == 0);
}

static void wait_for_name(void)
{
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void *body(void *argument);

static void run_thread(size_t size, const char *name)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, body, (void *)size) == 0);
    if (name) {
        pthread_barrier_wait(&meeting);
        assert(pthread_setname_np(thread, name) == 0);
        pthread_barrier_wait(&meeting);
    }
    pthread_join(thread, NULL);
}

static void rename_often(void)
{
    char name[16];
    for (int i = 1; i <= 10000; i++) {
        sprintf(name, "task %d", i);
        name_self(name);
    }
}

static void *body(void *argument)
{
    size_t size = (size_t)argument;
    if (size == 1001)
        name_self("self, before");
    if (size == 1003)
        wait_for_name();
    if (size == 1007)
        assert(write(open("/proc/thread-self/comm", O_WRONLY), "by proc", 7) == 7);
    allocate(size);
    if (size == 1002)
        name_self("self, after");
    if (size == 1004)
        wait_for_name();
    if (size == 1005)
        assert(prctl(PR_SET_NAME, "by prctl and far too long") == 0);
    if (size == 1006)
        assert(syscall(SYS_prctl, PR_SET_NAME, "<\"%41%&\n\xff>") == 0);
    if (size == 1008) {
        name_self("kept");
        assert(pthread_setname_np(pthread_self(), "sixteen letters!") == ERANGE);
        assert(prctl(PR_SET_NAME, 8) == -1 && errno == EFAULT);
    }
    if (size == 1009) {
        name_self("parent");
        run_thread(1010, NULL);
        if (fork() == 0) {
            allocate(1011);
            _exit(0);
        }
        wait(NULL);
    }
    if (size == 1013 || size == 1014)
        rename_often();
    return NULL;
}

int main(int count, char **words)
{
    assert(count == 2);
    pthread_barrier_init(&meeting, NULL, 2);
    allocate(1000);
    for (size_t size = 1001; size <= 1014; size++)
        if (size != 1010 && size != 1011)
            run_thread(size, size == 1003 ? "other, before" : size == 1004 ? "other, after" : NULL);
    if (strcmp(words[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(words[1], "exec") == 0)
        execlp("true", "true", NULL);
    return 0;
}
