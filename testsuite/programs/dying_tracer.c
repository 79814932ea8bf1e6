/* Preloaded into collect, it kills that and its helper just before the ptrace call or the write to
 * the traced process whose number is in LAST_STEP. Looks that find nothing new do not count. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static long *steps_left;
static pid_t collect;

__attribute__((constructor)) static void start(void)
{
    collect = getpid();
    steps_left =
        mmap(NULL, sizeof *steps_left, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const char *last = getenv("LAST_STEP");
    *steps_left = last ? strtol(last, NULL, 10) : 0;
}

static void take_step(void)
{
    if (getpid() != collect && --*steps_left == 0) {
        kill(collect, SIGKILL);
        raise(SIGKILL);
    }
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list rest;
    va_start(rest, request);
    pid_t thread = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *), *data = va_arg(rest, void *);
    va_end(rest);
    if (request != PTRACE_GETSIGINFO && request != PTRACE_GETREGSET)
        take_step();
    return syscall(SYS_ptrace, request, thread, address, data);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    take_step();
    return syscall(SYS_pwrite64, file, bytes, size, offset);
}
