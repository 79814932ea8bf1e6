/* Stands in for the files that a runtime opens only because we have asked for its perf map. */
#pragma once

/* From now on, the map goes straight into the experiment. In /tmp it would be left behind, might be
 * a link that someone has planted, and would end node if it could not be made. `on_code` is called
 * by each thread that writes to it; it may be NULL. */
void streams_divert_map(void (*on_code)(void));

/* What is written to this path is dropped. V8 would take /dev/null for standard output. */
#define STREAMS_NOWHERE "/dev/null/heapledger"
