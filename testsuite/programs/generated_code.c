/* A tiny JIT. It does what its arguments say, in order, and first prints its pid.
 *
 *   call N      leaks N bytes from a callback of the generated function
 *   map NAME    names that function in the perf map; `torn` leaves out the newline, and `remap`
 *               starts the file again
 *   text TEXT   appends this to the map
 *   load NAME   names it with collector_func_load, on lines 10, 20 and 30; `unload` ends that
 *   bp KIND     leaks 64 bytes under code that keeps something else in its frame pointer
 *   fork        goes on in a child, which prints its pid
 *   wait        prints a line and reads one
 *   kill, unlink */
#include <heapledger/heapledger.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void generated(size_t size, void (*callback)(size_t), uintptr_t bp);

/* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
static const unsigned char with_frame[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
/* The same with mov %rdx, %rbp. */
static const unsigned char without_frame[] = {0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3};

static char *code;
void *volatile kept;

static __attribute__((noinline)) void callback(size_t size)
{
    kept = malloc(size);
}

static __attribute__((noinline)) void enter(char *function, size_t size, uintptr_t bp)
{
    ((generated *)function)(size, callback, bp);
    __asm__ volatile("");
}

static const char *map_path(void)
{
    static char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return path;
}

static void write_map(const char *mode, const char *name, const char *end)
{
    FILE *file = fopen(map_path(), mode);
    if (name)
        fprintf(file, "%lx %zx %s", (unsigned long)code, sizeof with_frame, name);
    fputs(end, file);
    fclose(file);
}

static __attribute__((noinline)) void enter_with_bad_bp(const char *kind)
{
    uintptr_t words[4] = {0};
    uintptr_t bp = (uintptr_t)words;
    if (strcmp(kind, "numbers") == 0)
        words[0] = words[1] = 123456789;
    else if (strcmp(kind, "circle") == 0)
        words[0] = bp, words[1] = (uintptr_t)code + 6;
    else if (strcmp(kind, "heap") == 0)
        bp = (uintptr_t)memcpy(kept = malloc(16), __builtin_frame_address(0), 16);
    else if (strcmp(kind, "odd") == 0)
        bp = (uintptr_t)__builtin_frame_address(0) + 1;
    else if (strcmp(kind, "outer") == 0)
        bp = (uintptr_t)__builtin_frame_address(0);
    else if (strcmp(kind, "zeros") != 0)
        bp = strtoull(kind, NULL, 0);
    enter(code + 64, 64, bp);
    __asm__ volatile("" : : "r"(words) : "memory");
}

static void say_pid(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static void go_on_in_child(void)
{
    int status;
    if (fork() != 0)
        exit(wait(&status) < 0 || status);
    say_pid();
}

int main(int count, char **words)
{
    static const heapledger_line lines[] = {{0, 10}, {4, 20}, {6, 30}};
    (void)count;
    say_pid();
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, with_frame, sizeof with_frame);
    memcpy(code + 64, without_frame, sizeof without_frame);
    for (char *word, byte; (word = *++words);) {
        if (strcmp(word, "call") == 0)
            enter(code, strtoul(*++words, NULL, 10), 0);
        else if (strcmp(word, "map") == 0 || strcmp(word, "torn") == 0)
            write_map("a", *++words, *word == 'm' ? "\n" : "");
        else if (strcmp(word, "remap") == 0)
            write_map("w", *++words, "\n");
        else if (strcmp(word, "text") == 0)
            write_map("a", NULL, *++words);
        else if (strcmp(word, "load") == 0)
            collector_func_load(*++words, NULL, "/src/query.sql", code, sizeof with_frame, 3,
                                lines);
        else if (strcmp(word, "unload") == 0)
            collector_func_unload(code);
        else if (strcmp(word, "bp") == 0)
            enter_with_bad_bp(*++words);
        else if (strcmp(word, "fork") == 0)
            go_on_in_child();
        else if (strcmp(word, "wait") == 0 && dprintf(STDOUT_FILENO, "waiting\n") > 0)
            (void)!read(STDIN_FILENO, &byte, 1);
        else if (strcmp(word, "kill") == 0)
            raise(SIGKILL);
        else if (strcmp(word, "unlink") == 0)
            unlink(map_path());
        else
            abort();
    }
    return 0;
}
