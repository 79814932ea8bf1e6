/* Removing an experiment, and nothing else. No symbolic link is followed. */
#pragma once

#include <stdbool.h>

/* Whether the open directory holds one run's files, as opposed to ranks or anything else. */
bool holds_run(int directory);

/* Removes a file or a whole directory. Another process may be removing the same. Sets errno. */
bool remove_entry(int directory, const char *name);

/* Removes `path` if it exists. Fails unless it is an experiment that nothing writes to. */
void remove_experiment(const char *path);
/* Removes one run's files from the open directory at `path`, and leaves its ranks. */
void remove_run_around_ranks(int directory, const char *path);

/* The file in which the ranks of one job recognize each other. */
#define JOB_FILE "job"
