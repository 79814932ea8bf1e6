#include "experiments/write/author.h"

#include "experiments/write/proc_stat.h"
#include "experiments/write/syscall.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static int read_text(const char *path, char *text, size_t size)
{
    long file = EXP_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? file : EXP_SYSCALL(read, file, text, size - 1);
    if (file >= 0)
        EXP_SYSCALL(close, file);
    text[length > 0 ? length : 0] = '\0';
    return exp_syscall_error(length);
}

int exp_read_process_stat(const char *path, struct exp_process_stat *result)
{
    char text[512] = "";
    int error = read_text(path, text, sizeof text);
    /* The last field that is needed is whole only if another follows it. */
    if (!stat_field_in(text, STAT_MAPPED + 1))
        return error ? error : EINVAL;
    *result = (struct exp_process_stat){
        *stat_field_in(text, STAT_STATE), stat_number_in(text, STAT_THREADS),
        stat_number_in(text, STAT_BIRTH), stat_number_in(text, STAT_MAPPED)};
    return 0;
}

uint32_t exp_namespace_at(const char *path)
{
    struct stat status = {0};
    EXP_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
    return (uint32_t)status.st_ino;
}

static uint64_t read_boot(void)
{
    char text[sizeof "12345678-1234-1234"] = "";
    read_text("/proc/sys/kernel/random/boot_id", text, sizeof text);
    uint64_t boot = 0;
    for (const char *digit = text; *digit; digit++)
        if (*digit != '-')
            boot = boot << 4 | (uint64_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
    return boot;
}

struct exp_author exp_author_of_self(const struct exp_tree *tree)
{
    struct exp_process_stat own = {0};
    exp_read_process_stat("/proc/self/stat", &own);
    uint32_t pid_namespace = exp_namespace_at("/proc/self/ns/pid");
    return (struct exp_author){
        .boot = tree ? tree->author.boot : read_boot(),
        .birth = own.birth,
        .pid = (uint32_t)EXP_SYSCALL(getpid),
        .pid_namespace = pid_namespace,
        .run_namespace = tree ? tree->author.run_namespace : pid_namespace,
        .time_namespace = exp_namespace_at("/proc/self/ns/time"),
        .is_on_network = tree && tree->author.is_on_network,
    };
}

void exp_author_set_file(struct exp_author *author, long file)
{
    struct stat status = {0};
    EXP_SYSCALL(fstat, file, &status);
    author->device = (uint32_t)status.st_dev;
    author->inode = status.st_ino;
}
