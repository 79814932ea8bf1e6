// Allocates wherever one of the profiler's wrappers is among the callers. With -DPLUGIN it is the
// library that the program loads.
#include <cstdlib>

static void *volatile sink;

#ifdef PLUGIN
__attribute__((destructor)) static void in_destructor()
{
    sink = malloc(1001);
}
#else
#include <csignal>
#include <dlfcn.h>
#include <new>
#include <sys/wait.h>
#include <unistd.h>

static void in_new_handler()
{
    sink = malloc(1002);
    std::set_new_handler(nullptr);
}

static void in_signal_handler(int)
{
    sink = malloc(1003);
}

int main(int, char **words)
{
    dlclose(dlopen(words[1], RTLD_NOW));
    std::set_new_handler(in_new_handler);
    try {
        sink = operator new(static_cast<size_t>(1) << 60);
    } catch (const std::bad_alloc &) {
    }
    signal(SIGUSR1, in_signal_handler);
    if (system("kill -USR1 $PPID") != 0)
        return 1;
    if (fork() == 0) {
        dlclose(dlopen(words[1], RTLD_NOW));
        _exit(0);
    }
    wait(nullptr);
    return 0;
}
#endif
