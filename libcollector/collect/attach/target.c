#include "libcollector/collect/attach/target.h"

#include "experiments/edit/files.h"
#include "libcollector/collect/scan/permission.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { YAMA_DESCENDANTS = 1, YAMA_NOBODY = 3 };
/* The helper of a `collect` that was killed finishes its step first. */
enum { WAITS_FOR_TRACER = 50, WAIT_MICROSECONDS = 10000 };

static int yama_scope(void)
{
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int digit = file ? fgetc(file) : '0';
    if (file)
        fclose(file);
    return digit - '0';
}

bool target_explain_denial(const struct target *target, struct exp_error *error)
{
    int cause = errno, scope = yama_scope();
    struct proc_status status = proc_status(target->id);
    if (!status.is_alive)
        return exp_fail(error, "it has ended");
    if (status.tracer)
        return exp_fail(error, "process %u traces it already; detach that first", status.tracer);
    if (cause != EPERM && cause != EACCES)
        return exp_fail(error, "%s", strerror(cause));
    if (scope == YAMA_NOBODY)
        return exp_fail(error,
                        "no permission: kernel.yama.ptrace_scope is 3, which holds until the "
                        "next boot; start the program under collect instead");
    if (geteuid() == 0)
        return exp_fail(error, "no permission: collect lacks CAP_SYS_PTRACE; in a container add "
                               "--cap-add SYS_PTRACE, or attach from the host");
    if (status.user != geteuid())
        return exp_fail(error, "no permission: it belongs to user %u; run collect as root",
                        status.user);
    if (scope >= YAMA_DESCENDANTS)
        return exp_fail(error, "no permission: Yama forbids it; run collect as root, or "
                               "sysctl kernel.yama.ptrace_scope=0");
    return exp_fail(error, "no permission: it has changed its user or is not dumpable; run collect "
                           "as root");
}

static void consider_thread(void *context, uint32_t id)
{
    struct target *target = context;
    if (!target->status.is_alive) {
        target->status = proc_status(id);
        target->id = id;
    }
}

bool target_open(struct target *target, uint32_t pid, struct exp_error *error)
{
    *target = (struct target){pid, pid, -1, proc_status(pid)};
    if (!target->status.process)
        return exp_fail(error, "there is no such process");
    if (target->status.process != pid)
        return exp_fail(error, "that is a thread; give its process, %u", target->status.process);
    if (pid == (uint32_t)getpid())
        return exp_fail(error, "that is collect itself");
    proc_each_number(pid, "task", consider_thread, target);
    for (int i = 0; target->status.tracer && i < WAITS_FOR_TRACER; i++) {
        usleep(WAIT_MICROSECONDS);
        target->status = proc_status(target->id);
    }
    if (!permission_to_trace())
        return exp_fail(error,
                        "a seccomp filter forbids collect to trace; run it outside that sandbox");
    if (target->status.is_alive && !proc_stat_field(target->id, STAT_MAPPED))
        return exp_fail(error, "it is a thread of the kernel, or is ending");
    if (!target->status.is_alive || target->status.tracer ||
        (target->memory = open(proc_path(target->id, "mem").text, O_RDWR | O_CLOEXEC)) < 0)
        return target_explain_denial(target, error);
    return true;
}

void target_close(struct target *target)
{
    exp_close_file(target->memory);
    target->memory = -1;
}

size_t target_read_some(const struct target *target, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = pread(target->memory, bytes, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size)
{
    return target_read_some(target, address, bytes, size) == size;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static void add_words(struct string_list *words, FILE *file, int separator)
{
    char *word = NULL;
    ssize_t length;
    for (size_t capacity = 0; file && (length = getdelim(&word, &capacity, separator, file)) > 0;) {
        word[length - (word[length - 1] == separator)] = '\0';
        string_list_add(words, word);
    }
    free(word);
    if (file)
        fclose(file);
}

/* A program that has written a title over them leaves empty ones at the end. */
struct string_list target_arguments(const struct target *target)
{
    struct string_list words = {0};
    add_words(&words, proc_open(target->id, "cmdline"), '\0');
    while (words.count && !*words.items[words.count - 1])
        free(words.items[--words.count]);
    if (!words.count)
        add_words(&words, proc_open(target->id, "comm"), '\n');
    return words;
}
