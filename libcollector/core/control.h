/* Pauses, markers and the span of time to record. Hook-safe. */
#pragma once

#include <stdbool.h>

void control_install_signals(void);
/* Unless the program has installed handlers of its own since. */
void control_restore_signals(void);
/* For a process that starts recording: carries a pause over into its log. */
void control_log_initial_state(void);

bool control_is_paused(void);
bool control_is_too_early(void);
/* Stops if the span is over or another process has stopped the tree; returns whether it did. */
bool control_stop_if_due(void);

void control_mark(const char *label);
int control_add_marker_hook(void (*hook)(const char *label));
void control_forget_hooks(void);
