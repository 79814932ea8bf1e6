#include "libcollector/collect/launch.h"

#include "experiments/pack/files.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static sigset_t inherited_mask;
static struct sigaction inherited_child_action;

void launch_prepare(void)
{
    /* A file of ours must not take the place of a closed standard stream. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open(_PATH_DEVNULL, O_RDWR | O_CLOEXEC) < 0)
            exit(STATUS_OWN_FAILURE);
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
        return must_have(strdup(name));
    }
    const char *search = getenv("PATH");
    char *unusable = NULL;
    for (const char *folder = search ? search : DEFAULT_PATH;; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = format_string("%.*s/%s", length ? length : 1, length ? folder : ".", name);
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
    exp_close_own(file);
    return length >= 0 && !memchr(head, '\0', (size_t)length);
}

/* The system call itself: the `execve` of a collector around us would put its variables back. */
static _Noreturn void become(const char *path, char **arguments, int report)
{
    sigaction(SIGCHLD, &inherited_child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    syscall(SYS_execve, path, arguments, environ);
    int error = errno;
    _exit(write(report, &error, sizeof error) < 0 ? STATUS_OWN_FAILURE : STATUS_CANNOT_RUN);
}

static pid_t spawn(const char *path, char **arguments)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    pid_t child = (pid_t)syscall(SYS_fork);
    if (child == 0)
        become(path, arguments, report[1]);
    int error = errno;
    close(report[1]);
    if (child > 0 && read(report[0], &error, sizeof error) == sizeof error) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(report[0]);
    errno = error;
    return child;
}

pid_t launch_program(const char *path, char **arguments)
{
    pid_t child = spawn(path, arguments);
    if (child >= 0 || errno != ENOEXEC || !looks_like_text(path))
        return child;
    size_t count = 1;
    while (arguments[count])
        count++;
    char **with_shell = must_have(calloc(count + 2, sizeof *with_shell));
    with_shell[0] = _PATH_BSHELL;
    with_shell[1] = (char *)path;
    memcpy(with_shell + 2, arguments + 1, (count - 1) * sizeof *arguments);
    child = spawn(_PATH_BSHELL, with_shell);
    free(with_shell);
    return child;
}

static bool close_if_inherited(int directory, const char *name, void *context)
{
    (void)directory, (void)context;
    int descriptor = (int)strtol(name, NULL, 10);
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
        close(descriptor);
    return true;
}

void launch_release_descriptors(void)
{
    int null = open(_PATH_DEVNULL, O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
    int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    exp_each_entry(listing, close_if_inherited, NULL);
    exp_close_own(listing);
}

void launch_end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    /* A core file of ours would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    exit(128 + number);
}
