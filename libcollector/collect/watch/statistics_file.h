/* The file of statistics, once its process has ended. */
#pragma once

/* Takes back the length that the process added ahead of a change of its user or root. */
void statistics_file_trim(int directory);
