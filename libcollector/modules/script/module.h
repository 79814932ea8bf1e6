/* The registration and lifecycle of an interpreter's module. It is loaded into every program, and
 * does nothing in those that are not its interpreter. */
#pragma once

#include <stdbool.h>

/* False once an attachment is over. */
bool script_is_recording(void);
/* Hook-safe. Sets the marker that says that the interpreter is about to free everything. */
void script_mark_shutdown(void);
