/* What the scenarios share. README.md describes the lines at their heads. */
#pragma once
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")
#define BARRIER() __asm__ volatile("" : : : "memory")

/* Ends the program if a self-check fails, without allocating. */
#define CHECK(c)                                              \
    do {                                                      \
        if (!(c)) {                                           \
            static const char failure[] = "FAILED: " #c "\n"; \
            (void)!write(2, failure, sizeof failure - 1);     \
            _exit(99);                                        \
        }                                                     \
    } while (0)

/* Defines a function that makes `count` blocks of `size` bytes and frees all but the first. */
#define MARK(name, size)                  \
    NOINLINE void name(int count)         \
    {                                     \
        for (int i = 0; i < count; i++) { \
            void *block = malloc(size);   \
            KEEP(block);                  \
            CHECK(block);                 \
            if (i)                        \
                free(block);              \
        }                                 \
        BARRIER();                        \
    }

static inline char *own_path(void)
{
    static char path[PATH_MAX];
    CHECK(path[0] || readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    return path;
}

static inline void await_success(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Runs `body` in a forked child and waits for it. */
#define IN_CHILD(body)        \
    do {                      \
        pid_t child = fork(); \
        if (child == 0) {     \
            body;             \
            _exit(0);         \
        }                     \
        await_success(child); \
    } while (0)
