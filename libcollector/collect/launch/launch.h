/* Starts the program with the signals, descriptors and umask that `collect` was started with. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call before opening any file or starting any thread. From here on every signal is blocked. */
void launch_prepare(void);

/* Searches PATH as a shell does, and exits with 126 or 127 where it would. The caller frees it. */
char *launch_find_program(const char *name);

struct launch {
    pid_t child;
    int channel;
};

/* Makes the program's process, which waits for launch_exec. False with errno set on failure. */
bool launch_fork(struct launch *launch, const char *path, char **arguments);
/* Returns 0 once the program runs, or an errno value. */
int launch_exec(const struct launch *launch);
_Noreturn void launch_fail(const char *name, int error);

/* Gives up our copies of the program's descriptors, but for standard error, so that the other end
 * of a pipe sees the program close it. */
void launch_release_descriptors(void);
void launch_release_stream(int stream);

/* Ends `collect` with the exit status or the signal in `wait_status`. */
_Noreturn void launch_end_like(int wait_status);
