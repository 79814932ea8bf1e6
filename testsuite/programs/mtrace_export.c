/* Known calls for `export mtrace`. With an argument, it waits for its input to end half way. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;
static volatile size_t too_much = (size_t)1 << 60;

__attribute__((noinline)) static void make_table(void)
{
    kept = calloc(10, 100);
}

__attribute__((noinline)) static void grow_table(void)
{
    void *table = realloc(kept, 3000000);
    kept = realloc(table, too_much);
    kept = table;
}

__attribute__((noinline)) static void in_child(void)
{
    free(kept);
    kept = malloc(333);
}

int main(int count, char **arguments)
{
    (void)arguments;
    make_table();
    if (count > 1 && read(STDIN_FILENO, &(char){0}, 1) < 0)
        return 1;
    grow_table();
    char *pages = mmap(NULL, 5 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + 4096, 4096);
    if (fork() == 0) {
        in_child();
        _exit(9);
    }
    wait(NULL);
    free(kept);
    return 7;
}
