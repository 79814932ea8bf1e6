#include "libcollector/follow/release.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/control.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/patches.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/fork.h"

#include <sys/stat.h>

static struct door {
    bool is_open;
    int descriptor;
    struct stat status;
} doors[EXP_DOOR_COUNT];
static uint32_t door_holder;

void release_keep_doors(const int32_t descriptors[EXP_DOOR_COUNT])
{
    door_holder = 0;
    for (struct door *door = doors; door < doors + EXP_DOOR_COUNT; door++) {
        door->descriptor = descriptors[door - doors];
        door->is_open = EXP_SYSCALL(fstat, door->descriptor, &door->status) == 0;
        door_holder = door->is_open ? (uint32_t)EXP_SYSCALL(getpid) : door_holder;
    }
}

bool release_holds_doors(void)
{
    return door_holder && door_holder == EXP_SYSCALL(getpid);
}

/* The program may have closed one, and used its number again. */
static void close_doors(void)
{
    for (struct door *door = doors; door < doors + EXP_DOOR_COUNT; door++) {
        struct stat now = {0};
        if (door->is_open && EXP_SYSCALL(fstat, door->descriptor, &now) == 0 &&
            now.st_dev == door->status.st_dev && now.st_ino == door->status.st_ino)
            EXP_SYSCALL(close, door->descriptor);
        door->is_open = false;
    }
}

void release_finish(void)
{
    uint64_t mask = process_lock();
    fork_run_hooks();
    lanes_disown_chunks();
    if (process.tree)
        exp_map_private(process.tree, process.tree_size);
    close_doors();
    control_restore_signals();
    patches_undo();
    /* Last: `collect` goes by `control`. */
    exp_writer_disown(&process.writer);
    __atomic_store_n(&process.attachment, ATTACHMENT_OVER, __ATOMIC_RELEASE);
    process_unlock(mask);
}

static bool is_run_over(void)
{
    return exp_is_abandoned(process.tree) ||
           __atomic_load_n(&process.tree->stop.reason, __ATOMIC_RELAXED) != EXP_STOP_NONE;
}

bool release_is_near(void)
{
    if (!process.attachment)
        return false;
    uint64_t end = __atomic_load_n(&process.tree->stop.time, __ATOMIC_RELAXED);
    bool needs_door = strncmp(process.preload, "/proc/", strlen("/proc/")) == 0;
    return !process_is_in_run() || is_run_over() ||
           (needs_door && end && process_now() + EXP_DOOR_CLOSING_TIME > end);
}

void release_now(void)
{
    uint32_t lasting = ATTACHMENT_LASTS;
    if (process_is_borrowed() ||
        !__atomic_compare_exchange_n(&process.attachment, &lasting, ATTACHMENT_ENDS, false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    int saved_errno = errno;
    lanes_flush_names();
    __atomic_store_n(&process.page->state, PROCESS_UNRECORDED, __ATOMIC_SEQ_CST);
    process_announce_change();
    lanes_await_others();
    modules_stop();
    release_finish();
    errno = saved_errno;
}

void release_if_over(void)
{
    enum process_state state = process_state();
    if (__atomic_load_n(&process.attachment, __ATOMIC_ACQUIRE) == ATTACHMENT_LASTS &&
        (state == PROCESS_STOPPED || (state == PROCESS_UNRECORDED && is_run_over())))
        release_now();
}
