/* Ways to end, other stacks, and blocks that libc makes for the program. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include "cases.h"

static void **volatile registry;

static NOINLINE void descend(int depth, void (*end)(int))
{
    void *volatile held = block_of(100 + depth);
    if (depth)
        descend(depth - 1, end);
    else
        end(0);
    free(held);
}

static void exit_from_a_deep_frame(void)
{
    lose(51);
    wipe_stack();
    descend(20, exit);
}

static void free_registry(void)
{
    free(registry);
    registry = NULL;
}

static NOINLINE void make_registry(void)
{
    registry = block_of(2 * sizeof *registry);
    registry[1] = block_of(250);
    CHECK(!atexit(free_registry));
}

static void atexit_frees_the_holder(void)
{
    make_registry();
}

static void exit_without_handlers(void)
{
    make_registry();
    lose(53);
    wipe_stack();
    descend(2, _exit);
}

static jmp_buf recovery;

static void fail(int unused)
{
    (void)unused;
    longjmp(recovery, 1);
}

static void longjmp_past_frees(void)
{
    if (!setjmp(recovery))
        descend(5, fail);
}

static ucontext_t scheduler, coroutine;

static void yield(int unused)
{
    (void)unused;
    CHECK(!swapcontext(&coroutine, &scheduler));
}

static void work_and_yield(void)
{
    descend(3, yield);
}

/* Its stack is a block, which holds the only pointers to four others. */
static void suspended_coroutine(void)
{
    enum { STACK_SIZE = 64 << 10 };
    CHECK(!getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = block_of(STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&coroutine, work_and_yield, 0);
    CHECK(!swapcontext(&scheduler, &coroutine));
    lose(55);
}

static NOINLINE void *use_plugin(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin);
    void (*fill)(void) = dlsym(plugin, "fill");
    CHECK(fill);
    fill();
    return plugin;
}

static void keep_in_open_plugin(void)
{
    use_plugin();
}

static void closed_plugin(void)
{
    CHECK(!dlclose(use_plugin()));
}

/* libc lists the open streams, but not the open directories. */
static void streams_left_open(void)
{
    FILE *stream = fopen("/dev/null", "w");
    CHECK(stream && fputs("text", stream) >= 0);
    CHECK(opendir("."));
}

static void strings_from_libc(void)
{
    static char text[] = "first line\nsecond line\n";
    FILE *stream = fmemopen(text, sizeof text - 1, "r");
    CHECK(stream);
    for (;;) {
        char *line = NULL, *quoted;
        size_t capacity = 0;
        if (getline(&line, &capacity, stream) < 0)
            break;
        CHECK(asprintf(&quoted, "> %s", line) > 0);
        KEEP(strndup(quoted, 5));
    }
    CHECK(!fclose(stream));
}

static void keep_in_environment(void)
{
    CHECK(!setenv("FIRST", "old", 1) && !setenv("FIRST", "new", 1));
    CHECK(!putenv(strdup("SECOND=kept")));
}

static const struct named_case cases[] = {
    CASE(exit_from_a_deep_frame), CASE(atexit_frees_the_holder), CASE(exit_without_handlers),
    CASE(longjmp_past_frees),     CASE(suspended_coroutine),     CASE(keep_in_open_plugin),
    CASE(closed_plugin),          CASE(streams_left_open),       CASE(strings_from_libc),
    CASE(keep_in_environment),
};

MAIN(cases)
