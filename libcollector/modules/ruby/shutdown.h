/* Marks the end of a Ruby script, after its at_exit blocks and one last collection. */
#pragma once

#include <stdbool.h>

/* Call it before Ruby starts. `is_in_ruby` says whether the calling thread holds Ruby's lock. */
void ruby_shutdown_await_start(bool (*is_in_ruby)(void));
/* For a Ruby whose start was not seen, as after an attach. Hook-safe, once script code runs on this
 * thread. Only the first call does anything. */
void ruby_shutdown_prepare(void);
