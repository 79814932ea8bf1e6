/* Small imitations of servers. The first argument names one. They take their cues from files in the
 * current folder, and leave their own there. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static char *self;
static void *volatile sink;

static void must(int condition)
{
    if (!condition)
        abort();
}

static void await(const char *cue)
{
    alarm(100);
    while (access(cue, F_OK) != 0)
        usleep(1000);
}

/* A link appears whole, and no umask hides it. */
static void tell_pid(const char *name)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    must(symlink(pid, name) == 0);
}

static void detach(void)
{
    must(daemon(1, 0) == 0);
}

static void become_nobody(void)
{
    must(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void in_child(void (*work)(void))
{
    if (fork() == 0) {
        work();
        exit(0);
    }
    must(wait(NULL) > 0);
}

static void run_as(const char *role)
{
    execve(self, (char *[]){self, (char *)role, NULL}, (char *[]){NULL});
    abort();
}

static __attribute__((noinline)) void serve(void)
{
    for (int i = 0; i < 20000; i++)
        free(sink = malloc(64));
    sink = malloc(1000);
}

static void idle(void)
{
    tell_pid("ready");
    await("go");
}

static void plain(void)
{
    detach();
    idle();
    serve();
}

static __attribute__((noinline)) void lose(void)
{
    sink = malloc(4242);
    sink = malloc(1);
}

static void large(void)
{
    detach();
    idle();
    lose();
    sink = memset(malloc(24 << 20), 1, 24 << 20);
    serve();
}

/* No process is alive for longer than it takes to start the next. */
static void relay(void)
{
    for (int i = 0; i < 20; i++)
        if (fork())
            _exit(0);
    char *lap = getenv("LAP");
    if (lap && strlen(lap) == 10)
        run_as("plain");
    char next[32];
    snprintf(next, sizeof next, "LAP=%s.", lap ? lap : "");
    execve(self, (char *[]){self, "relay", NULL}, (char *[]){next, NULL});
}

static void dies(void)
{
    in_child(plain);
    raise(SIGUSR1);
}

static void worker(void)
{
    become_nobody();
    serve();
}

static void lasting_worker(void)
{
    worker();
    idle();
}

/* As nginx: the master stays root, and replaces its worker. */
static void master(void)
{
    detach();
    umask(0);
    in_child(worker);
    in_child(lasting_worker);
}

static void serve_again(void)
{
    run_as("serve");
}

static void masked(void)
{
    const char *mask = getenv("MASK");
    umask(mask ? (mode_t)strtoul(mask, NULL, 8) : 0);
    in_child(serve);
    in_child(serve_again);
}

static void backends(void)
{
    in_child(serve);
    idle();
    in_child(serve);
}

static void postmaster(void)
{
    detach();
    umask(077);
    backends();
}

/* As pg_ctlcluster: root is still the saved user, and the environment is cleared. */
static void cluster(void)
{
    must(setresuid(NOBODY, NOBODY, 0) == 0);
    if (fork() == 0)
        run_as("postmaster");
    wait(NULL);
}

static void forking_worker(void)
{
    become_nobody();
    backends();
}

/* Root goes on starting programs while another user has been let in. */
static void mixed(void)
{
    detach();
    in_child(forking_worker);
    in_child(serve_again);
}

static void foreground(void)
{
    become_nobody();
    in_child(idle);
    exit(7);
}

static void regain(void)
{
    idle();
    must(seteuid(0) == 0);
    serve();
}

static void borrows(void)
{
    detach();
    must(seteuid(NOBODY) == 0);
    in_child(regain);
}

int main(int count, char **arguments)
{
#define ROLE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } roles[] = {ROLE(serve),   ROLE(plain),  ROLE(large),      ROLE(relay),
                 ROLE(dies),    ROLE(master), ROLE(masked),     ROLE(postmaster),
                 ROLE(cluster), ROLE(mixed),  ROLE(foreground), ROLE(borrows)};
    self = arguments[0];
    for (size_t i = 0; count == 2 && i < sizeof roles / sizeof *roles; i++)
        if (strcmp(arguments[1], roles[i].name) == 0)
            roles[i].play();
    return 0;
}
