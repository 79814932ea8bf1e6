/* The file of statistics, where `collect` changes it. */
#pragma once

#include <stdint.h>

/* Records that the process was still there at this time, in case it is killed unseen. The caller
 * has read the open file as one of statistics. */
void statistics_file_mark_seen(int file, uint64_t time);

/* Once the process has ended, takes back the length that it added ahead of a change of its user or
 * root. */
void statistics_file_trim(int directory);
