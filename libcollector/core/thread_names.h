/* Writes threads' names to the log. Hook-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { THREAD_NAME_SIZE = 16 }; /* the kernel's, with the NUL */

struct thread_name {
    uint32_t thread;
    uint32_t changes;
    bool is_held_back;
    char text[THREAD_NAME_SIZE];
};

/* As a process starts: logs the name that its threads will inherit. */
void thread_name_log_first(void);

/* For the rest, the caller holds the process lock. */

/* Gives `name` to the calling thread, whose id is `thread`, and asks the kernel what it is. */
void thread_name_take_over(struct thread_name *name, uint32_t thread);
/* Reads no more of `text` than the kernel does. */
void thread_name_change(struct thread_name *name, const char *text);
/* Logs a change that was held back. */
void thread_name_flush(struct thread_name *name);
