/* This process's place in the tree, and the sub-experiment that it records into. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `HEAPLEDGER_PARENT=` and this process's lineage. The address never changes. */
char *lineage_setting(void);

/* These open the process's files, and return false if it is not to be recorded, or cannot be. */

/* `parent` is the variable's value, or NULL. */
bool lineage_open_image(const char *parent);
/* As the run's first process, whatever it was in an earlier one. */
bool lineage_open_attached(void);
/* `fork_number` is 0 for a child that fork's handlers did not see. */
bool lineage_open_child(uint32_t fork_number);

/* Tells `collect` of this process, once its log has a head. */
void lineage_join_roster(void);

/* Whether deciding on a child's fate calls malloc, which a fork handler must not do. */
bool lineage_choice_allocates(void);
