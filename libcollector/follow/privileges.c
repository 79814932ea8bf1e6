/* Wrappers of the calls after which the experiment's path may be out of reach. Files grow by path,
 * so they are made long, but sparse, beforehand; `collect` trims them at the end. */
#include "libcollector/follow/privileges.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/hook_list.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/wrapped.h"

#include <linux/futex.h>

#define MEBIBYTE (UINT64_C(1) << 20)
#define LONGEST_WAIT_FOR_ENTRY UINT64_C(5000000000)
#define XML_LENGTH (64 * MEBIBYTE)
#define FRAME_LENGTH (1024 * MEBIBYTE)
#define HEAP_LENGTH (64 * FRAME_LENGTH)

enum { WAIT_NANOSECONDS = 100 * 1000 * 1000 };

static HOOK_LIST(void(void)) hooks;

int privileges_add_hook(void (*hook)(void))
{
    return HOOK_LIST_ADD(hooks, hook);
}

void privileges_forget_hooks(void)
{
    hooks.count = 0;
}

static void lengthen_files(bool is_needed)
{
    if (process_ensure_started() != PROCESS_RECORDING || !is_needed || process_is_borrowed())
        return;
    uint64_t mask = process_lock();
    exp_file_lengthen(&process.writer.log, XML_LENGTH);
    exp_file_lengthen(&process.writer.map, XML_LENGTH);
    exp_file_lengthen(&process.writer.frames, FRAME_LENGTH);
    exp_file_lengthen(&process.writer.heap, HEAP_LENGTH);
    modules_lengthen_files(FRAME_LENGTH);
    process_unlock(mask);
    for (size_t i = 0; i < hooks.count; i++)
        hooks.functions[i]();
}

void privileges_prepare_for_confinement(void)
{
    lengthen_files(true);
}

void privileges_prepare_for_offspring(enum exp_need need)
{
    long user = EXP_SYSCALL(geteuid);
    if (user == process.known_user[need] || user <= 0 || !process_has_files() ||
        process_is_borrowed())
        return;
    uint32_t *request = &process.writer.control->need;
    /* The greater need covers the other, which a second thread may have. */
    uint32_t asked = EXP_NEED_NONE;
    while (!__atomic_compare_exchange_n(request, &asked, need, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST) &&
           asked < need)
        continue;
    process_ring_doorbell();
    uint64_t deadline = process_now() + LONGEST_WAIT_FOR_ENTRY;
    while ((asked = __atomic_load_n(request, __ATOMIC_ACQUIRE)) && process_is_heard() &&
           process_now() < deadline) {
        struct timespec limit = {0, WAIT_NANOSECONDS};
        if (EXP_SYSCALL(futex, request, FUTEX_WAIT, asked, &limit) == -EPERM)
            break;
    }
    process.known_user[need] = user;
}

static void before_becoming(uid_t user)
{
    lengthen_files(user != (uid_t)-1 && user != (uid_t)EXP_SYSCALL(geteuid));
}

HEAPLEDGER_EXPORT int setuid(uid_t user)
{
    before_becoming(user);
    return wrapped.setuid(user);
}

HEAPLEDGER_EXPORT int seteuid(uid_t user)
{
    before_becoming(user);
    return wrapped.seteuid(user);
}

HEAPLEDGER_EXPORT int setfsuid(uid_t user)
{
    before_becoming(user);
    return wrapped.setfsuid(user);
}

HEAPLEDGER_EXPORT int setreuid(uid_t real, uid_t effective)
{
    before_becoming(effective);
    return wrapped.setreuid(real, effective);
}

HEAPLEDGER_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    before_becoming(effective);
    return wrapped.setresuid(real, effective, saved);
}

HEAPLEDGER_EXPORT int chroot(const char *path)
{
    privileges_prepare_for_confinement();
    return wrapped.chroot(path);
}

HEAPLEDGER_EXPORT int unshare(int flags)
{
    lengthen_files(flags & CLONE_NEWNS);
    return wrapped.unshare(flags);
}

HEAPLEDGER_EXPORT int setns(int descriptor, int type)
{
    lengthen_files(type == 0 || (type & CLONE_NEWNS));
    return wrapped.setns(descriptor, type);
}
