#include "libcollector/collect/launch/launch.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "libcollector/collect/launch/relay.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static mode_t inherited_umask;
static sigset_t inherited_mask;
static struct sigaction inherited_child_action;

void launch_prepare(void)
{
    /* A file of ours must not take the place of a closed standard stream. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open(_PATH_DEVNULL, O_RDWR | O_CLOEXEC) < 0)
            exit(STATUS_OWN_FAILURE);
    /* Whoever could write into the experiment could make us write elsewhere. */
    inherited_umask = umask(0);
    umask((inherited_umask | S_IWGRP | S_IWOTH) & ~S_IRWXU);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited_mask);
    /* Were it ignored, the program's status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_child_action);
}

void launch_fail(const char *name, int error)
{
    bool is_missing = error == ENOENT || error == ENOTDIR;
    if (is_missing && access(name, F_OK) == 0)
        fail_with(STATUS_CANNOT_RUN, "cannot run %s: its interpreter was not found", name);
    fail_with(is_missing ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "cannot run %s: %s", name,
              strerror(error));
}

static int obstacle_to_running(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

char *launch_find_program(const char *name)
{
    if (strchr(name, '/')) {
        int error = obstacle_to_running(name);
        if (error)
            launch_fail(name, error);
        return mem_string(name);
    }
    const char *search = getenv("PATH");
    char *unusable = NULL;
    for (const char *folder = search ? search : DEFAULT_PATH;; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = mem_format("%.*s/%s", length ? length : 1, length ? folder : ".", name);
        int error = obstacle_to_running(path);
        if (!error) {
            free(unusable);
            return path;
        }
        if (error == EACCES && !unusable && access(path, F_OK) == 0)
            unusable = path;
        else
            free(path);
        folder += length;
        if (!*folder)
            break;
    }
    if (unusable)
        launch_fail(unusable, EACCES);
    if (obstacle_to_running(name) == 0)
        fail_with(STATUS_NOT_FOUND, "%s: not found on PATH; did you mean ./%s?", name, name);
    fail_with(STATUS_NOT_FOUND, "%s: not found on PATH", name);
}

/* A shell runs a text file without `#!` as a script of its own. */
static bool looks_like_text(const char *path)
{
    char head[128];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, head, sizeof head);
    exp_close_file(file);
    return length >= 0 && !memchr(head, '\0', (size_t)length);
}

/* The system call itself: the `execve` of a collector around us would put its variables back. */
static int execute(const char *path, char **arguments)
{
    syscall(SYS_execve, path, arguments, environ);
    return errno;
}

static int execute_with_shell(const char *path, char **arguments)
{
    size_t count = 1;
    while (arguments[count])
        count++;
    char **with_shell = mem_zeroed(count + 2, sizeof *with_shell);
    with_shell[0] = _PATH_BSHELL;
    with_shell[1] = (char *)path;
    memcpy(with_shell + 2, arguments + 1, (count - 1) * sizeof *arguments);
    int error = execute(_PATH_BSHELL, with_shell);
    free(with_shell);
    return error;
}

static _Noreturn void become(const char *path, char **arguments, int channel)
{
    char go;
    if (read(channel, &go, sizeof go) != sizeof go)
        _exit(STATUS_OWN_FAILURE);
    umask(inherited_umask);
    sigaction(SIGCHLD, &inherited_child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    int error = execute(path, arguments);
    if (error == ENOEXEC && looks_like_text(path))
        error = execute_with_shell(path, arguments);
    send(channel, &error, sizeof error, MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_RUN);
}

bool launch_fork(struct launch *launch, const char *path, char **arguments)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    /* Not through libc, for the same reason as the exec. */
    *launch = (struct launch){(pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), sockets[0]};
    if (launch->child == 0) {
        close(sockets[0]);
        become(path, arguments, sockets[1]);
    }
    exp_close_file(sockets[1]);
    return launch->child > 0;
}

int launch_exec(const struct launch *launch)
{
    int error = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (read(launch->channel, &error, sizeof error) > 0)
        waitpid(launch->child, NULL, 0);
    close(launch->channel);
    return error;
}

static bool close_if_inherited(int directory, const char *name, void *context)
{
    (void)directory, (void)context;
    int descriptor = (int)strtol(name, NULL, 10);
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
        close(descriptor);
    return true;
}

void launch_release_stream(int stream)
{
    int null = open(_PATH_DEVNULL, O_RDWR | O_CLOEXEC);
    if (null < 0)
        null = open("/", O_PATH | O_CLOEXEC);
    dup2(null, stream);
    exp_close_file(null);
}

void launch_release_descriptors(void)
{
    launch_release_stream(STDIN_FILENO);
    launch_release_stream(STDOUT_FILENO);
    int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    exp_each_entry(listing, close_if_inherited, NULL);
    exp_close_file(listing);
    /* Each running process costs us a few descriptors. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void launch_end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    /* A core file of ours would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    relay_suffer(number);
    exit(128 + number);
}
