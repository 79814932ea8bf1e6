/* Serves heap_observer.h, by diverting packets. The hot path pays nothing when nobody asks. */
#pragma once

#include <stdbool.h>

/* `publishes` says whether packets go to the data file. Returns whether anyone wants packets. */
bool observers_init(bool publishes);
/* In a forked child. */
void observers_restart(void);
