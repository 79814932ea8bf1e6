/* Turns a hook's callers into a stack id; see heapledger_extension. Hook-safe. */
#pragma once

#include <heapledger/extension.h>

uint64_t capture_stack(struct heapledger_lane *lane, const void *frame, uint64_t first);
const uint64_t *capture_last_frames(struct heapledger_lane *lane, size_t *count);
int capture_add_hook(heapledger_stack_hook *hook);
void capture_forget_hooks(void);
