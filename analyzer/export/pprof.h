/* pprof's profile.proto, compressed with gzip, with the four usual sample types of a heap. */
#pragma once

#include "analyzer/profile/profile.h"

/* "In use" is what is live while the profile is following, and what has leaked afterwards. */
void pprof_write(struct profile *profile, FILE *file);
