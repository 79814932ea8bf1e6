/* The name under which a helper of `collect` is listed. Were it still `collect PROGRAM`, a signal
 * from `pkill` that is meant for either would reach it. */
#pragma once

/* Takes main's arguments, and returns a copy of them that title_set leaves alone. */
char **title_prepare(int count, char **arguments);
void title_set(const char *name);
