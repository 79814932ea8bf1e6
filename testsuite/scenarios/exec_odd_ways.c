// what: exec by raw system call, with a null environment, with 20,000 variables, with the program's
// own LD_PRELOAD, and from a thread
// racy: yes
// exit: 0
// expect: mark_image allocs=60 bytes=1200 leaked_blocks=6 leaked_bytes=120

#include <pthread.h>
#include <sys/syscall.h>

#include "scenario.h"

MARK(mark_image, 20)

static char next[2], *arguments[] = {"exec_odd_ways", next, NULL};

static void *replace_process(void *path)
{
    execv(path, arguments);
    _exit(1);
}

static char **crowded_environment(void)
{
    static char texts[20000][12], *variables[20001];
    for (int i = 0; i < 20000; i++) {
        snprintf(texts[i], sizeof texts[i], "V%d=1", i);
        variables[i] = texts[i];
    }
    return variables;
}

int main(int argc, char **argv)
{
    static char *preloading[] = {"LD_PRELOAD=libm.so.6", NULL};
    int step = argc > 1 ? argv[1][0] - '0' : 0;
    const char *preloaded = getenv("LD_PRELOAD");
    pthread_t thread;
    next[0] = (char)('1' + step);
    mark_image(10);
    switch (step) {
    case 0:
        return (int)syscall(SYS_execve, own_path(), arguments, environ);
    case 1:
        environ = NULL;
        return execv(own_path(), arguments);
    case 2:
        return execve(own_path(), arguments, crowded_environment());
    case 3:
        CHECK(getenv("V19999"));
        return execve(own_path(), arguments, preloading);
    case 4:
        CHECK(preloaded && strstr(preloaded, "libm.so.6"));
        CHECK(!pthread_create(&thread, NULL, replace_process, own_path()));
        for (;;) {
            void *block = malloc(100);
            KEEP(block);
            free(block);
        }
    }
    puts("ok");
    return 0;
}
