/* Waiting that the user can break off, so that a command can still finish its output. */
#pragma once

#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP do not end the program: they end every interrupt_wait. */
void interrupt_catch(void);

/* Waits until `descriptor` (or -1) has one of poll's `events`, or for `milliseconds` (or -1).
 * False once the user has broken off. */
bool interrupt_wait(int descriptor, short events, int milliseconds);
