#pragma once

/* For a program that has used up its descriptors: runs `task` in a helper that shares this
 * process's memory but has a descriptor table of its own, with room in it. Returns the task's
 * result, or EMFILE if there is no helper. */
int run_with_spare_descriptor(int (*task)(void));
