/* A line on standard error during long work, if that is a terminal. */
#pragma once

#include <stdint.h>

/* Call it often; it stays silent for the first half second. */
void progress_show(const char *name, double fraction, uint64_t events);
void progress_hide(void);
