/* Sets the marker `shutdown` before node frees the Buffers that the program still holds, and counts
 * the collections that tell those from garbage. */
#pragma once

/* Call it whenever V8 reports new code, until that is done within the program's context. */
void node_shutdown_prepare(void);
