#pragma once

/* Runs a task that opens a file and returns an errno value. If the program has used up its
 * descriptors, it runs it again in a helper that shares this process's memory but has a descriptor
 * table of its own, with room in it. */
int run_with_descriptor(int (*task)(void));
