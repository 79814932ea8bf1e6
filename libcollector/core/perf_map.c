#include "libcollector/core/perf_map.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/code_events.h"
#include "libcollector/core/events.h"
#include "libcollector/core/process.h"
#include "libcollector/include/perf_lines.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>

/* Following looks at the file once in PERIOD nanoseconds on average, and up to BURST times in a
 * row. */
enum { PERIOD = 100 * 1000, BURST = 1000 };
enum { TAIL_SIZE = 64, NANOSECONDS = 1000 * 1000 * 1000 };

static struct {
    char path[PERF_MAP_PATH_SIZE];
    uint64_t version; /* of the file when it was last dealt with */
    uint64_t inode, offset;
    char tail[TAIL_SIZE]; /* the bytes before `offset`, which tell an append from a rewrite */
    uint64_t time;        /* of the reading in progress */
    uint64_t paid_until;
    bool exists, was_refused;
} map;
static struct perf_lines lines;

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

static uint64_t version_of(const struct stat *status)
{
    return (status->st_ino << 32 ^ (uint64_t)status->st_size) * UINT64_C(0x9e3779b97f4a7c15) ^
           nanoseconds_of(status->st_mtim);
}

static bool look(struct stat *status)
{
    return EXP_SYSCALL(newfstatat, AT_FDCWD, map.path, status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Anyone can put a file there. Root's is that of a program which has given up its privileges. */
static bool is_trusted(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
           (status->st_uid == 0 || status->st_uid == EXP_SYSCALL(geteuid));
}

static long open_trusted(struct stat *status)
{
    long file = EXP_SYSCALL(openat, AT_FDCWD, map.path,
                            O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file < 0 || (EXP_SYSCALL(fstat, file, status) == 0 && is_trusted(status)))
        return file;
    EXP_SYSCALL(close, file);
    return -EPERM;
}

static void read_tail(long file, char *tail)
{
    uint64_t size = map.offset < TAIL_SIZE ? map.offset : TAIL_SIZE;
    memset(tail, 0, TAIL_SIZE);
    EXP_SYSCALL(pread64, file, tail, size, map.offset - size);
}

static void finish_reading(long file, const struct stat *status)
{
    read_tail(file, map.tail);
    map.inode = status->st_ino;
    __atomic_store_n(&map.version, version_of(status), __ATOMIC_RELAXED);
    EXP_SYSCALL(close, file);
}

static bool is_older_than_process(const struct stat *status)
{
    struct timespec now = {0}, since_boot = {0};
    EXP_SYSCALL(clock_gettime, CLOCK_REALTIME, &now);
    EXP_SYSCALL(clock_gettime, CLOCK_BOOTTIME, &since_boot);
    uint64_t tick = NANOSECONDS / getauxval(AT_CLKTCK);
    uint64_t age = nanoseconds_of(since_boot) - process.author.birth * tick;
    return nanoseconds_of(status->st_mtim) + age + tick < nanoseconds_of(now);
}

void perf_map_begin(void)
{
    /* The child of a process with a map may soon write its own. */
    map = (__typeof__(map)){.exists = map.exists};
    if (lines.length)
        lines.length = 0;
    perf_map_spell_path(map.path, process.pid);
    struct stat status = {0};
    if (!look(&status) || !is_trusted(&status) ||
        (process.attachment == ATTACHMENT_BEGINS && !is_older_than_process(&status)))
        return;
    map.version = version_of(&status);
    long file = open_trusted(&status);
    if (file < 0)
        return;
    map.offset = (uint64_t)status.st_size;
    finish_reading(file, &status);
}

bool perf_map_exists(void)
{
    return __atomic_load_n(&map.exists, __ATOMIC_RELAXED);
}

static void take_line(uintptr_t address, size_t size, const char *name)
{
    code_events_perf_line(address, size, name, map.time);
}

static bool was_rewritten(long file, const struct stat *status)
{
    char tail[TAIL_SIZE];
    read_tail(file, tail);
    return status->st_ino != map.inode || memcmp(tail, map.tail, TAIL_SIZE) != 0 ||
           (uint64_t)status->st_size <= map.offset;
}

static void read_new_lines(void)
{
    static char buffer[16 * 1024];
    struct stat status = {0};
    long file = open_trusted(&status);
    if (file < 0)
        return;
    if (version_of(&status) != map.version && was_rewritten(file, &status))
        map.offset = lines.length = 0;
    map.time = process_elapsed();
    while (map.offset < (uint64_t)status.st_size && process_state() == PROCESS_RECORDING) {
        uint64_t left = (uint64_t)status.st_size - map.offset;
        long count = EXP_SYSCALL(pread64, file, buffer, left < sizeof buffer ? left : sizeof buffer,
                                 map.offset);
        if (count <= 0)
            break;
        perf_lines_feed(&lines, buffer, (size_t)count, take_line);
        map.offset += (uint64_t)count;
    }
    __atomic_store_n(&map.exists, true, __ATOMIC_RELAXED);
    finish_reading(file, &status);
}

void perf_map_read(void)
{
    struct stat status = {0};
    if (process_state() != PROCESS_RECORDING || !look(&status) ||
        version_of(&status) == __atomic_load_n(&map.version, __ATOMIC_RELAXED))
        return;
    if (is_trusted(&status)) {
        uint64_t mask = process_lock();
        read_new_lines();
        process_unlock(mask);
    } else if (!__atomic_exchange_n(&map.was_refused, true, __ATOMIC_RELAXED)) {
        events_note("perf_map", "the process's perf map in /tmp is not used: it is a link, another "
                                "user's, or no regular file");
    }
}

void perf_map_follow(void)
{
    if (!perf_map_exists())
        return;
    uint64_t now = process_now(), paid_until = __atomic_load_n(&map.paid_until, __ATOMIC_RELAXED);
    if (paid_until > now + (uint64_t)BURST * PERIOD)
        return;
    __atomic_store_n(&map.paid_until, (paid_until > now ? paid_until : now) + PERIOD,
                     __ATOMIC_RELAXED);
    perf_map_read();
}
