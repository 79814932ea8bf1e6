/* Inside the replay: what counts as work in a process that runs a script or Java. An interpreter
 * may allocate a million blocks to start and to import, and the script only a few hundred. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* For an origin that has just been added. */
void script_work_admit(struct process_heap *heap, struct origin *origin);
