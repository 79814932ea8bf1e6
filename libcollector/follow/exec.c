/* Wrappers of the calls that replace the program. Inside glibc they call each other directly. */
#include "libcollector/core/process.h"
#include "libcollector/follow/launch.h"
#include "libcollector/follow/wrapped.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdarg.h>

static int start_exec(const struct launch *launch, char *const *variables)
{
    return (launch->searches_path ? wrapped.execvpe : wrapped.execve)(launch->path,
                                                                      launch->arguments, variables);
}

static int exec(const char *path, bool searches_path, char *const *arguments,
                char *const *variables)
{
    return launch_run(&(struct launch){AT_FDCWD, path, searches_path, true, variables, start_exec,
                                       arguments, NULL});
}

HEAPLEDGER_EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    return exec(path, false, arguments, variables);
}

HEAPLEDGER_EXPORT int execv(const char *path, char *const arguments[])
{
    return exec(path, false, arguments, environ);
}

HEAPLEDGER_EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[])
{
    return exec(file, true, arguments, variables);
}

HEAPLEDGER_EXPORT int execvp(const char *file, char *const arguments[])
{
    return exec(file, true, arguments, environ);
}

enum list_form { LIST_PLAIN, LIST_SEARCHING, LIST_WITH_VARIABLES };

static int exec_list(const char *path, enum list_form form, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, form == LIST_SEARCHING, arguments,
                form == LIST_WITH_VARIABLES ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, form)                                     \
    HEAPLEDGER_EXPORT int name(const char *path, const char *first, ...) \
    {                                                                    \
        va_list rest;                                                    \
        va_start(rest, first);                                           \
        int result = exec_list(path, form, first, rest);                 \
        va_end(rest);                                                    \
        return result;                                                   \
    }

DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execlp, LIST_SEARCHING)
DEFINE_EXEC_LIST(execle, LIST_WITH_VARIABLES)

static int start_exec_at(const struct launch *launch, char *const *variables)
{
    const int *flags = launch->details;
    return flags ? wrapped.execveat(launch->directory, launch->path, launch->arguments, variables,
                                    *flags)
                 : wrapped.fexecve(launch->directory, launch->arguments, variables);
}

HEAPLEDGER_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                               char *const variables[], int flags)
{
    return launch_run(&(struct launch){directory, path, false, true, variables, start_exec_at,
                                       arguments, &flags});
}

HEAPLEDGER_EXPORT int fexecve(int file, char *const arguments[], char *const variables[])
{
    return launch_run(
        &(struct launch){file, "", false, true, variables, start_exec_at, arguments, NULL});
}
