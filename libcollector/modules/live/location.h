/* A place's frames as text. */
#pragma once

#include "libcollector/modules/live/state.h"

#define LOCATION_SEPARATOR " < "

/* Only the loader knows the names of exported functions, and asking takes its lock. */
enum naming { NAMING_SIGNAL_SAFE, NAMING_ASK_LOADER };

/* Room to name one place after another; too large for a signal handler's stack. */
struct locator;

/* NULL when out of memory. */
struct locator *locator_create(enum naming naming);
void locator_destroy(struct locator *locator);

/* Valid until the next call. Control characters become `?`. */
const char *locator_text(struct locator *locator, uint32_t stack);

/* Whether `name` is the location, or names one of its frames as heapledger_live_find says. */
bool location_matches(const char *location, const char *name);
