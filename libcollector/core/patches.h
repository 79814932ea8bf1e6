/* The process's patched entries. A site and its cell are never taken away: a thread may be in them.
 */
#pragma once

#include "experiments/format/patches.h"

#include <stddef.h>

typedef void *patch_hook_finder(const struct exp_patch_site *site);

/* Makes the sites and cells for one binary, or for none of its functions. The plans have the
 * process's addresses. Returns NULL, or why not. Only one thread at a time changes patches. */
const char *patches_prepare(const struct exp_patch_plan *plans, size_t count,
                            patch_hook_finder *hook_for);
/* Writes the jumps of prepared plans. No other thread may be running those functions. */
const char *patches_apply(const struct exp_patch_plan *plans, size_t count);
/* Puts the replaced bytes back, wherever that is safe while other threads run. */
void patches_undo(void);

bool patches_cover(const void *function);
/* For `collect`: where the address of the newest site is kept. */
uintptr_t patches_first_site(void);
