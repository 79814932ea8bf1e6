// what: children that share the parent's memory until they exec or end, made by clone and by vfork
// from a thread with a small stack
// exit: 0
// expect: mark_parent allocs=300 bytes=30000 leaked_blocks=3 leaked_bytes=300
// expect: mark_child allocs=20 bytes=440 leaked_blocks=2 leaked_bytes=44

#include <pthread.h>
#include <sched.h>

#include "scenario.h"

MARK(mark_parent, 100)
MARK(mark_child, 22)

static int exec_self(void *path)
{
    char *arguments[] = {path, "child", NULL}, *nothing[] = {NULL};
    return execve(path, arguments, nothing);
}

static int only_exit(void *argument)
{
    _exit(argument != NULL);
}

static void *worker(void *path)
{
    pid_t child = vfork();
    if (child == 0)
        _exit(execl(path, path, "child", (char *)NULL));
    await_success(child);
    mark_parent(100);
    return NULL;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[32768];
    if (argc > 1) {
        mark_child(10);
        return 0;
    }
    await_success(
        clone(exec_self, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, argv[0]));
    mark_parent(100);
    await_success(clone(only_exit, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
    mark_parent(100);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    CHECK(!pthread_create(&thread, &attributes, worker, argv[0]) && !pthread_join(thread, NULL));
    puts("ok");
    return 0;
}
