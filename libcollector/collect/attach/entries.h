/* Writes the jumps of the sites that the collector has prepared, and takes them away again. */
#pragma once

#include "libcollector/collect/attach/crew.h"
#include "libcollector/collect/attach/image.h"

/* `first_site` is as in struct exp_attach_request. The first and the last need all threads held. */
bool entries_patch(struct crew *crew, uint64_t first_site, const struct image *image);
bool entries_are_patched(const struct target *target, uint64_t first_site);
void entries_restore(const struct target *target, uint64_t first_site);
