/* Marks the end of a Ruby script, after its at_exit blocks and one last collection. */
#pragma once

/* Hook-safe, once script code runs on this thread. Only the first call does anything. */
void ruby_shutdown_prepare(void);
