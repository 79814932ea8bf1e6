// what: strdup, strndup, realpath, getline and open_memstream, which allocate inside libc
// exit: 0
// expect: mark_strdup allocs=100 bytes=600 leaked_blocks=1 leaked_bytes=6
// expect: mark_strndup allocs=100 bytes=400 leaked_blocks=1 leaked_bytes=4
// expect: mark_realpath allocs=100 leaked_blocks=1
// expect: mark_realpath_into allocs=0
// expect: mark_getline leaked_blocks=1
// expect: mark_memstream leaked_blocks=1 leaked_bytes=6
// stack: mark_getline main

#include "scenario.h"

static const char *volatile text = "hello";

NOINLINE char *mark_strdup(void)
{
    char *copy = strdup(text);
    CHECK(!strcmp(copy, "hello"));
    return copy;
}

NOINLINE char *mark_strndup(void)
{
    char *copy = strndup(text, 3);
    CHECK(!strcmp(copy, "hel"));
    return copy;
}

NOINLINE char *mark_realpath(void)
{
    CHECK(!realpath("/dev/null/missing", NULL) && errno == ENOTDIR);
    char *path = realpath("/dev/../dev/null", NULL);
    CHECK(path && !strcmp(path, "/dev/null"));
    return path;
}

NOINLINE void mark_realpath_into(void)
{
    char path[PATH_MAX];
    CHECK(realpath("/dev/.", path) == path);
}

NOINLINE char *mark_getline(void)
{
    static char long_line[1000];
    char *line = NULL;
    size_t size = 0;
    FILE *stream = fmemopen(memset(long_line, 'x', sizeof long_line), sizeof long_line, "r");
    CHECK(stream && getline(&line, &size, stream) == sizeof long_line && !fclose(stream));
    return line;
}

NOINLINE char *mark_memstream(void)
{
    char *written;
    size_t size;
    FILE *stream = open_memstream(&written, &size);
    CHECK(stream && fputs(text, stream) >= 0 && !fclose(stream));
    return written;
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        char *blocks[] = {mark_strdup(), mark_strndup(), mark_realpath(), mark_getline(),
                          mark_memstream()};
        for (int k = 0; i && k < 5; k++)
            free(blocks[k]);
        mark_realpath_into();
    }
    puts("ok");
    return 0;
}
