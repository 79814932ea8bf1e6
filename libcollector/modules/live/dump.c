#include "libcollector/modules/live/dump.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/include/decimal.h"
#include "libcollector/include/thread_state.h"
#include "libcollector/modules/live/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const char *pattern;    /* or NULL */
    const char *descriptor; /* NUMBER-DEVICE-INODE, or NULL */
    uint64_t collect_pid;
    struct table_style style;
    bool is_first_process;
    uint64_t count;
} dumps;

/* Too large for a signal handler's stack. */
struct names {
    char path[EXP_PATH_SIZE], draft[EXP_PATH_SIZE], warning[2 * EXP_PATH_SIZE];
};

void dump_init(void)
{
    const char *format = HOST->parameter("dump_format");
    dumps.pattern = HOST->parameter("dump");
    dumps.descriptor = HOST->parameter("dump_fd");
    dumps.collect_pid = decimal_value(HOST->parameter("dump_parent"));
    dumps.style.min_bytes = decimal_value(HOST->parameter("dump_min"));
    dumps.style.format = format && strcmp(format, "csv") == 0 ? HEAPLEDGER_CSV : HEAPLEDGER_TEXT;
    dumps.is_first_process = (uint64_t)EXP_SYSCALL(getppid) == dumps.collect_pid;
}

void dump_detach(void)
{
    dumps.is_first_process = false;
    dumps.count = 0;
}

/* `%P` is where a descendant adds its pid, if the user's path has no `%p`. */
static bool expand_pattern(char *path, uint64_t number)
{
    struct exp_text text = exp_text_in(path, EXP_PATH_SIZE);
    for (const char *next = dumps.pattern; *next; next++) {
        if (*next != '%' || !next[1] || *++next == '%') {
            exp_text_add_bytes(&text, next, 1);
        } else if (*next != 'P' || !dumps.is_first_process) {
            exp_text_add(&text, *next == 'P' ? "." : "");
            exp_text_add_number(&text, *next == 'n' ? number : statistics.pid, 10, 1);
        }
    }
    return !text.overflowed;
}

struct file_job {
    const char *path;
    int flags;
    struct table_style style;
};

static __thread union THREAD_STATE(struct file_job *job;) thread;

/* It does not wait for a pipe to get a reader. */
static int run_file_job(void)
{
    long file = EXP_SYSCALL(openat, AT_FDCWD, thread.job->path,
                            O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | thread.job->flags, 0666);
    if (file < 0) {
        /* A second attempt runs under the collector's lock, which naming would need. */
        thread.job->style.naming = NAMING_SIGNAL_SAFE;
        return exp_syscall_error(file);
    }
    int error = table_write((int)file, &thread.job->style);
    int close_error = exp_syscall_error(EXP_SYSCALL(close, file));
    return error ? error : close_error;
}

/* Also when the program has used up its descriptors, as a leaking one may have. */
static int write_to_path(const char *path, int flags, const struct table_style *style)
{
    struct file_job job = {path, flags, *style}, *interrupted = thread.job;
    thread.job = &job;
    int error = HOST->run_with_descriptor(run_file_job);
    thread.job = interrupted;
    return error;
}

/* A reader of the path sees a whole table, and a failure leaves the previous one. */
static int replace_file(struct names *names, uint64_t number, const struct table_style *style)
{
    struct exp_text draft = exp_text_in(names->draft, sizeof names->draft);
    exp_text_add(&draft, names->path);
    exp_text_add(&draft, ".");
    exp_text_add_number(&draft, statistics.pid, 10, 1);
    exp_text_add(&draft, "-");
    exp_text_add_number(&draft, number, 10, 1);
    exp_text_add(&draft, ".part");
    if (draft.overflowed)
        return ENAMETOOLONG;
    int error = write_to_path(names->draft, O_CREAT | O_EXCL, style);
    if (!error)
        error =
            exp_syscall_error(EXP_SYSCALL(renameat, AT_FDCWD, names->draft, AT_FDCWD, names->path));
    if (error && error != EEXIST)
        EXP_SYSCALL(unlinkat, AT_FDCWD, names->draft, 0);
    return error;
}

static int dump_to_path(struct names *names, const struct table_style *style)
{
    uint64_t number = __atomic_add_fetch(&dumps.count, 1, __ATOMIC_RELAXED);
    struct stat status = {0};
    if (!expand_pattern(names->path, number))
        return ENAMETOOLONG;
    if (EXP_SYSCALL(newfstatat, AT_FDCWD, names->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(status.st_mode))
        return write_to_path(names->path, O_APPEND, style);
    int error = replace_file(names, number, style);
    /* The file may be writable in a folder that is not. */
    return error == EACCES || error == EBUSY ? write_to_path(names->path, O_TRUNC, style) : error;
}

/* The program may have closed the descriptor, or opened a file of its own under that number. */
static int dump_to_descriptor(struct names *names, const struct table_style *style)
{
    uint64_t number = decimal_value(dumps.descriptor), device, inode;
    const char *identity = strchr(dumps.descriptor, '-');
    decimal_range(identity ? identity + 1 : NULL, &device, &inode);
    struct exp_text name = exp_text_in(names->path, sizeof names->path);
    exp_text_add(&name, "descriptor ");
    exp_text_add_number(&name, number, 10, 1);
    struct stat status = {0};
    if (EXP_SYSCALL(fstat, number, &status) == 0 && status.st_dev == device &&
        status.st_ino == inode)
        return table_write((int)number, style);
    /* Many programs close standard error as they exit; `collect` still has it. */
    struct exp_text copy = exp_text_in(names->draft, sizeof names->draft);
    exp_text_add(&copy, "/proc/");
    exp_text_add_number(&copy, dumps.collect_pid, 10, 1);
    exp_text_add(&copy, "/fd/2");
    if (number == STDERR_FILENO && EXP_SYSCALL(newfstatat, AT_FDCWD, copy.data, &status, 0) == 0 &&
        status.st_dev == device && status.st_ino == inode)
        return write_to_path(copy.data, O_APPEND, style);
    return EBADF;
}

static void report(struct names *names, int error)
{
    if (!error)
        return;
    const char *reason = strerrordesc_np(error);
    struct exp_text text = exp_text_in(names->warning, sizeof names->warning);
    exp_text_add(&text, "the dump to ");
    exp_text_add(&text, names->path);
    exp_text_add(&text, " could not be written: ");
    exp_text_add(&text, reason ? reason : "unknown error");
    HOST->warn("dump", text.data);
}

void dump_now(enum naming naming)
{
    if (!dumps.pattern && !dumps.descriptor)
        return;
    struct table_style style = dumps.style;
    style.naming = naming;
    struct names *names = HOST->map_memory(sizeof *names);
    if (!names) {
        HOST->warn("dump", "a dump could not be written, since memory ran out");
        return;
    }
    if (dumps.pattern)
        report(names, dump_to_path(names, &style));
    if (dumps.descriptor)
        report(names, dump_to_descriptor(names, &style));
    HOST->unmap_memory(names, sizeof *names);
}
