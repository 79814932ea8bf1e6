#include "libcollector/collect/attach/doors.h"

#include "experiments/edit/files.h"
#include "experiments/write/author.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_in_reach(const struct target *target, const char *path)
{
    if (*proc_root(target->id).text)
        return false;
    int group = setfsgid(target->status.group), user = setfsuid(target->status.user);
    int file = open(path, O_PATH | O_CLOEXEC);
    setfsuid((uid_t)user);
    setfsgid((gid_t)group);
    exp_close_file(file);
    return file >= 0;
}

static int clone_mount(const char *folder)
{
    return (int)syscall(SYS_open_tree, AT_FDCWD, folder, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

/* An ordinary user may do that in namespaces of their own. The child shares our descriptors. */
static int clone_mount_as_user(const char *folder)
{
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_NEWUSER | CLONE_NEWNS, 0, 0, 0, 0);
    if (child == 0) {
        int mount = clone_mount(folder);
        syscall(SYS_exit_group, mount > 0 && mount <= UINT8_MAX ? mount : 0);
    }
    int status = 0;
    if (child > 0)
        waitpid(child, &status, __WCLONE);
    return WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : -1;
}

/* From a plain descriptor, `..` leads to all our files. The top of a mount that stands alone has
 * nothing above it. A process that sees us in /proc, as our user, can get at them anyway. */
static int open_folder(const struct target *target, const char *folder)
{
    int descriptor = clone_mount(folder);
    if (descriptor < 0)
        descriptor = clone_mount_as_user(folder);
    if (descriptor < 0 && target->status.user == geteuid() &&
        exp_namespace_at(proc_path(target->id, "ns/pid").text) ==
            exp_namespace_at("/proc/self/ns/pid"))
        descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return descriptor;
}

/* Its /proc may be that of any of its PID namespaces. 0 if it has none. */
static uint32_t number_in_own_proc(const struct target *target)
{
    struct proc_status status = proc_status(target->pid);
    uint64_t birth = proc_stat_field(target->pid, STAT_BIRTH);
    for (size_t i = status.id_count; i-- > 0;) {
        char *path = mem_format("/proc/%u/root/proc/%u/stat", target->id, status.ids[i]);
        struct exp_process_stat seen;
        bool is_it = exp_read_process_stat(path, &seen) == 0 && seen.birth == birth;
        free(path);
        if (is_it)
            return status.ids[i];
    }
    return 0;
}

/* The program takes the lowest numbers, and a larger table would make it wait. */
static int free_number(const struct target *target, int other)
{
    uint32_t table = target->status.descriptor_table;
    int limit = (int)MIN(proc_descriptor_limit(target->id), INT_MAX);
    for (int end = (int)MIN(table, (uint32_t)limit);; end = (int)MIN(2L * end, limit)) {
        for (int number = end - 1; number >= end - end / 4; number--) {
            char name[32];
            snprintf(name, sizeof name, "fd/%d", number);
            if (number != other && lstat(proc_path(target->id, name).text, &(struct stat){0}) != 0)
                return number;
        }
        if (end >= limit || end <= 0)
            return -1;
    }
}

bool doors_prepare(struct door doors[EXP_DOOR_COUNT], int which, const struct target *target,
                   const char *folder, const char *sample, struct exp_error *error)
{
    struct door *door = &doors[which];
    char *inside = mem_format("%s/%s", folder, sample), shown[PATH_MAX] = "";
    bool is_needless = is_in_reach(target, *sample ? inside : folder);
    free(inside);
    if (is_needless) {
        *door = (struct door){-1, -1, mem_string(folder), mem_string(folder), mem_string(folder)};
        return true;
    }
    uint32_t pid = number_in_own_proc(target);
    if (!pid)
        return exp_fail(
            error,
            "it cannot reach %s, and has no /proc to go through; mount one in its root directory",
            folder);
    if ((door->number = free_number(target, doors[!which].number)) < 0)
        return exp_fail(error, "it has run out of descriptors; raise its limit with prlimit");
    if ((door->descriptor = open_folder(target, folder)) < 0 ||
        readlink(exp_descriptor_path(door->descriptor).text, shown, sizeof shown - 1) < 0)
        return exp_fail(error,
                        "it cannot reach %s, and showing it that folder alone takes "
                        "CAP_SYS_ADMIN; run collect as root on the host",
                        folder);
    door->path = mem_format("/proc/%u/fd/%d", pid, door->number);
    door->own_path = mem_format("/proc/thread-self/fd/%d", door->number);
    door->shown = mem_string(strcmp(shown, "/") == 0 ? "" : shown);
    return true;
}

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static bool send_descriptor(int socket, int descriptor)
{
    union rights rights = {.header = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), &descriptor, sizeof descriptor);
    return sendmsg(socket,
                   &(struct msghdr){.msg_control = &rights, .msg_controllen = sizeof rights},
                   MSG_NOSIGNAL) == 0;
}

static bool receive(struct errand *errand, int socket, int number)
{
    union rights rights = {0};
    uint64_t remote = errand_put(errand, &rights, sizeof rights);
    struct msghdr message = {.msg_control = (void *)remote, .msg_controllen = sizeof rights};
    if (ERRAND_SYSCALL(errand, recvmsg, (uint64_t)socket,
                       errand_put(errand, &message, sizeof message),
                       MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != 0 ||
        !target_read(errand->crew->target, remote, &rights, sizeof rights) ||
        !rights.header.cmsg_len)
        return false;
    int first;
    memcpy(&first, CMSG_DATA(&rights.header), sizeof first);
    long copy = ERRAND_SYSCALL(errand, fcntl, (uint64_t)first, F_DUPFD_CLOEXEC, (uint64_t)number);
    ERRAND_SYSCALL(errand, close, (uint64_t)first);
    if (copy >= 0 && copy != number)
        ERRAND_SYSCALL(errand, close, (uint64_t)copy);
    return copy == number;
}

/* The process makes a pair of sockets, and we take a copy of one. */
bool doors_hand_over(const struct door doors[EXP_DOOR_COUNT], struct errand *errand,
                     int32_t numbers[EXP_DOOR_COUNT])
{
    if (doors[EXP_DOOR_EXPERIMENT].number < 0 && doors[EXP_DOOR_LIBRARIES].number < 0)
        return true;
    int pair[2] = {-1, -1};
    uint64_t remote = errand_put(errand, pair, sizeof pair);
    if (ERRAND_SYSCALL(errand, socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, remote) != 0 ||
        !target_read(errand->crew->target, remote, pair, sizeof pair))
        return false;
    int process = (int)syscall(SYS_pidfd_open, errand->crew->target->pid, 0);
    int socket = (int)syscall(SYS_pidfd_getfd, process, pair[0], 0);
    bool is_done = true;
    for (size_t i = 0; is_done && i < EXP_DOOR_COUNT; i++) {
        is_done = doors[i].number < 0 || (send_descriptor(socket, doors[i].descriptor) &&
                                          receive(errand, pair[1], doors[i].number));
        numbers[i] = is_done ? doors[i].number : -1;
    }
    exp_close_file(socket);
    exp_close_file(process);
    ERRAND_SYSCALL(errand, close, (uint64_t)pair[0]);
    ERRAND_SYSCALL(errand, close, (uint64_t)pair[1]);
    return is_done;
}
