/* Inside the replay: gives the model the trends that a verdict on a process could need. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* As they stand at `time`, on the packet clock. */
void heap_publish_trends(const struct process_heap *heap, uint64_t time);
