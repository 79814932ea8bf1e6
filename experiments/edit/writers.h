/* Whether `collect` or a recorded process may still write to an open directory. */
#pragma once

#include "experiments/read/presence.h"

/* Of its own files. */
enum exp_presence exp_own_writers(int directory);
/* Of its descendants and ranks too. */
enum exp_presence exp_all_writers(int directory);
