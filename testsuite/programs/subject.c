/* A program to attach to. It says "ready", does what its first argument names, and at each line on
 * standard input says "ok" if it has not been harmed. A line "work" first makes known calls.
 *
 *   reading   only waits for those lines
 *   busy      three more threads allocate, and check their blocks, errno and vector registers
 *   blocked   more threads wait in epoll_wait, nanosleep, poll, a condition and a mutex
 *   signals   as busy, with a timer whose handler interrupts them
 *   forking   a thread forks children that allocate, load a library and exec
 *   loading   a thread loads and unloads a library
 *   threads   threads start and end all the time
 *   sleeping, computing   the first thread does that, and a second one takes the lines
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define CHECK(condition)                                             \
    do {                                                             \
        if (!(condition)) {                                          \
            dprintf(STDOUT_FILENO, "harmed at line %d\n", __LINE__); \
            _exit(1);                                                \
        }                                                            \
    } while (0)

static void *volatile sink;
static void *earlier;

/* 1,000 blocks of 100 bytes stay, of 5,000 calls for 1,236,000 bytes. */
NOINLINE static void *known_calls(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        sink = malloc(100);
        void *volatile block = strdup("123456789");
        block = realloc(block, 1000);
        free(block);
        block = calloc(2, 31);
        free(block);
        void *aligned;
        CHECK(posix_memalign(&aligned, 16, 64) == 0);
        block = aligned;
        free(block);
    }
    return unused;
}

NOINLINE static void known_mapping(void)
{
    sink = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Without stdio, whose buffer a forked child would write again. */
static void say(const char *line)
{
    CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void await(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *churn(void *unused)
{
    unsigned char *blocks[64] = {0};
    double sum = 0;
    for (uint64_t round = 0;; round++) {
        unsigned char **slot = &blocks[round * 7 % 64];
        CHECK(!*slot || (*slot)[0] == (*slot)[(*slot)[0]]);
        size_t size = 1 + round % 200;
        if (round % 3) {
            free(*slot);
            *slot = malloc(size + 1);
        } else {
            *slot = realloc(*slot, size + 1);
        }
        memset(*slot, (int)size, size + 1);
        *(volatile int *)&errno = (int)size;
        for (int i = 0; i < 8; i++)
            sum += 0.125;
        CHECK(*(volatile int *)&errno == (int)size && sum == (double)(round + 1));
    }
    return unused;
}

static void check_signal_mask(void)
{
    sigset_t now;
    sigprocmask(SIG_SETMASK, NULL, &now);
    CHECK(sigismember(&now, SIGWINCH) && !sigismember(&now, SIGTERM));
}

static void *compute(void)
{
    for (volatile int *error = &errno;; check_signal_mask()) {
        *error = EDOM;
        double up = 0, down = 1e6;
        uint64_t square = 0;
        for (uint64_t i = 0; i < 1000000; i++) {
            CHECK(up + down == 1e6 && square == i * i && *error == EDOM);
            up += 1, down -= 1, square += 2 * i + 1;
            __asm__ volatile("" : "+x"(up), "+x"(down), "+r"(square));
        }
    }
    return NULL;
}

static void *wait_in(void *call)
{
    static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    for (int set = strcmp(call, "epoll") == 0 ? epoll_create1(0) : -1; set >= 0;)
        if (epoll_wait(set, &(struct epoll_event){0}, 1, -1) == 0 || !getenv("EPOLL_MAY_FAIL"))
            break;
    if (strcmp(call, "sleep") == 0)
        sleep(100000);
    if (strcmp(call, "poll") == 0)
        poll(NULL, 0, 100000000);
    if (strcmp(call, "condition") == 0 && pthread_mutex_lock(&own) == 0)
        pthread_cond_wait(&never, &own);
    if (strcmp(call, "mutex") == 0 && pthread_mutex_lock(&held) == 0)
        pthread_mutex_lock(&held);
    dprintf(STDOUT_FILENO, "%s has returned\n", (char *)call);
    _exit(1);
}

static void on_timer(int number)
{
    (void)number;
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

static void *keep_forking(void *unused)
{
    for (unsigned round = 0;; round++) {
        pid_t child = fork();
        if (child == 0) {
            free(sink = malloc(100));
            CHECK(dlopen("libm.so.6", RTLD_NOW));
            if (round % 2)
                execl("/bin/true", "true", NULL);
            exit(0);
        }
        await(child);
    }
    return unused;
}

static void *keep_loading(void *unused)
{
    for (;; usleep(200)) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        CHECK(library && dlclose(library) == 0);
    }
    return unused;
}

static void *allocate_once(void *unused)
{
    void *volatile block = malloc(10);
    free(block);
    return unused;
}

static void run_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *keep_starting(void *unused)
{
    for (;;)
        run_thread(allocate_once);
    return unused;
}

static void start(void *(*work)(void *), char *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument) == 0);
}

static void start_threads(const char *mode)
{
    static char *const calls[] = {"epoll", "sleep", "poll", "condition", "mutex"};
    for (int i = 0; i < 3 && (strcmp(mode, "busy") == 0 || strcmp(mode, "signals") == 0); i++)
        start(churn, NULL);
    for (int i = 0; i < 5 && strcmp(mode, "blocked") == 0; i++)
        start(wait_in, calls[i]);
    if (strcmp(mode, "signals") == 0) {
        sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART},
                  NULL);
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    }
    if (strcmp(mode, "forking") == 0)
        start(keep_forking, NULL);
    if (strcmp(mode, "loading") == 0)
        start(keep_loading, NULL);
    if (strcmp(mode, "threads") == 0)
        start(keep_starting, NULL);
}

/* For one system call, if its third argument has any of these bits, or `bits` is 0. */
static void add_filter(uint32_t call, uint32_t bits, uint32_t action)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, bits != 0),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, steps}) == 0);
}

/* "NUMBER kill" or "NUMBER fail", and perhaps the bits. */
static void install_filter(const char *rule)
{
    char *rest;
    uint32_t call = (uint32_t)strtoul(rule, &rest, 10);
    add_filter(call, (uint32_t)strtoul(rest + strlen(" kill"), NULL, 10),
               strstr(rest, "kill") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM);
}

static void obey(char *line, const char *self)
{
    pid_t child;
    if (strcmp(line, "work") == 0) {
        known_calls(NULL);
        known_mapping();
        free(earlier);
        earlier = NULL;
    } else if (strcmp(line, "thread") == 0) {
        run_thread(known_calls);
    } else if (strcmp(line, "fork") == 0 || strcmp(line, "exec") == 0) {
        if ((child = fork()) == 0 && *line == 'e')
            _exit(execl(self, self, "once", NULL));
        if (child == 0)
            _exit(known_calls(NULL) != NULL);
        await(child);
    } else if (strcmp(line, "hand over") == 0) {
        /* The child serves from now on. */
        if ((child = fork()) != 0)
            _exit((await(child), 0));
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    } else if (strncmp(line, "shell ", 6) == 0) {
        CHECK(system(line + 6) == 0); // NOLINT(cert-env33-c)
    } else if (strncmp(line, "load ", 5) == 0) {
        void (*run)(void) = (void (*)(void))dlsym(dlopen(line + 5, RTLD_NOW), "run");
        CHECK(run);
        run();
    } else if (strcmp(line, "become") == 0) {
        execl(self, self, "reading", NULL);
    } else if (strncmp(line, "filter ", 7) == 0) {
        install_filter(line + 7);
    } else if (strcmp(line, "deadlock") == 0) {
        say("ok\n");
        wait_in("mutex");
    }
}

/* It leaves all threads to what they do, so that none waits in a system call. */
static void poll_for_input(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, 0) <= 0) {
        for (int i = 0; i < 100000; i++) {
            void *volatile block = malloc(40);
            free(block);
        }
    }
}

static const char *mode, *self;

static void *serve(void *unused)
{
    say("ready\n");
    for (char line[4096];; say("ok\n")) {
        if (strcmp(mode, "busy") == 0 || strcmp(mode, "signals") == 0)
            poll_for_input();
        ssize_t length = read(STDIN_FILENO, line, sizeof line);
        CHECK(length >= 0);
        if (length == 0)
            _exit(0);
        line[length - 1] = '\0';
        obey(line, self);
        check_signal_mask();
    }
    return unused;
}

int main(int argc, char **argv)
{
    self = argv[0];
    mode = argc > 1 ? argv[1] : "reading";
    if (strcmp(mode, "once") == 0)
        return known_calls(NULL) != NULL;
    earlier = memset(malloc(1000000), 1, 1000000);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGWINCH);
    sigprocmask(SIG_SETMASK, &own, NULL);
    start_threads(mode);
    if (strcmp(mode, "sleeping") != 0 && strcmp(mode, "computing") != 0)
        return serve(NULL) != NULL;
    start(serve, NULL);
    return (*mode == 's' ? wait_in("sleep") : compute()) != NULL;
}
