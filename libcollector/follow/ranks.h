/* Notices that this image is an MPI rank whose launcher runs under `collect`, and not around it. */
#pragma once

void ranks_look(char *const *variables);
/* Once the log has its head. */
void ranks_log_advice(void);
