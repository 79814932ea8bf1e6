/* Stands in for the program while it runs: passes signals on, and stops when it stops. */
#pragma once

#include "libcollector/collect/launch/witness.h"

/* Returns the program's wait status once it has ended. All signals must be blocked. */
int relay_until_end(pid_t program, struct witness *witness);

/* Lets a signal have its default effect on `collect`. */
void relay_suffer(int signal_number);
