#include "libcollector/collect/launch/witness.h"

#include "experiments/base/proc_path.h"
#include "experiments/edit/files.h"
#include "experiments/read/process_search.h"
#include "experiments/write/author.h"
#include "libcollector/collect/launch/title.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "heapledger-sig"
#define WATCH_PERIOD_MILLISECONDS 50
#define ANSWER_WAIT_MILLISECONDS 5000

/* Any other request is a signal's number. */
enum { REQUEST_WATCH = -1, REQUEST_REST = -2 };

static bool is_stopped(pid_t process)
{
    struct exp_author sibling = {.pid = (uint32_t)process,
                                 .pid_namespace = exp_namespace_at("/proc/self/ns/pid")};
    struct proc_path path = proc_path(exp_author_in_proc(&sibling), "stat");
    struct exp_process_stat status;
    return exp_read_process_stat(path.text, &status) == 0 && status.state == 'T';
}

static bool take_pending(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){0, 0}) == number;
}

static _Noreturn void serve(int socket, pid_t collect, pid_t program)
{
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (bool watching = false;;) {
        struct pollfd input = {STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, watching ? WATCH_PERIOD_MILLISECONDS : -1) <= 0) {
            if (watching && getppid() == collect && !is_stopped(program))
                kill(collect, SIGCONT);
            continue;
        }
        int request;
        if (read(STDIN_FILENO, &request, sizeof request) != sizeof request)
            _exit(0);
        watching = request == REQUEST_WATCH;
        bool answer = request > 0 && take_pending(request);
        send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

void witness_start(struct witness *witness, pid_t program)
{
    *witness = (struct witness){-1, -1};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return;
    pid_t collect = getpid();
    witness->pid = fork();
    if (witness->pid == 0) {
        /* A signal for `collect` that reached it too would pass for one to the group. */
        title_set(NAME);
        serve(sockets[1], collect, program);
    }
    close(sockets[1]);
    witness->socket = sockets[0];
}

static enum testimony request(struct witness *witness, int question)
{
    struct pollfd input = {witness->socket, POLLIN, 0};
    bool answer;
    if (send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) == sizeof question &&
        poll(&input, 1, ANSWER_WAIT_MILLISECONDS) > 0 &&
        read(witness->socket, &answer, sizeof answer) == sizeof answer)
        return answer ? WITNESS_SAW_IT : WITNESS_DID_NOT;
    exp_close_file(witness->socket);
    witness->socket = -1;
    return WITNESS_IS_GONE;
}

/* The kernel signals a group's newer members first, so the witness has it before we do. */
enum testimony witness_ask(struct witness *witness, int signal_number)
{
    return request(witness, signal_number);
}

bool witness_watch_program(struct witness *witness, bool on)
{
    return request(witness, on ? REQUEST_WATCH : REQUEST_REST) != WITNESS_IS_GONE;
}

void witness_dismiss(const struct witness *witness)
{
    exp_close_file(witness->socket);
    if (witness->pid > 0)
        kill(witness->pid, SIGKILL);
}

void witness_reap(const struct witness *witness)
{
    if (witness->pid > 0)
        waitpid(witness->pid, NULL, 0);
}
