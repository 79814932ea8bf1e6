/* The kernel does not say whether a signal was sent to `collect` alone or to its process group,
 * where the program has had it too. The witness is an idle process in that group: what it has
 * received as well went to the group. It also wakes a stopped `collect` when the program runs. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* -1 if there is none */
    int socket;
};

/* Call while there is one thread and all signals are blocked. */
void witness_start(struct witness *witness, pid_t program);

enum testimony { WITNESS_SAW_IT, WITNESS_DID_NOT, WITNESS_IS_GONE };
enum testimony witness_ask(struct witness *witness, int signal_number);

/* While this is on, it sends us SIGCONT whenever the program is not stopped. */
bool witness_watch_program(struct witness *witness, bool on);

/* In two steps, so that it dies while we do other work. */
void witness_dismiss(const struct witness *witness);
void witness_reap(const struct witness *witness);
