#pragma once

/* At start-up: finds the real functions that spawn, and wraps those that only some libcs have. */
void spawn_resolve(void);
