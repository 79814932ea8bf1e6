/* What every way of starting a program has in common. Usable in a vfork child. */
#pragma once

#include <stdbool.h>

struct launch {
    int directory; /* for a relative path, or the file itself if the path is empty */
    const char *path;
    bool searches_path;
    bool replaces_process;
    char *const *variables;
    /* Makes the real call with the variables that the program is to get. */
    int (*start)(const struct launch *launch, char *const *variables);
    char *const *arguments;
    void *details; /* for `start` */
};

/* Returns what `start` does, with its errno. */
int launch_run(const struct launch *launch);

/* Whether the shell is to get our variables; it warns if not. */
bool launch_check_shell(void);
