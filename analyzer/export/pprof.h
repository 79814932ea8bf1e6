/* pprof's profile.proto, compressed with gzip, with the four usual sample types of a heap. */
#pragma once

#include "analyzer/query/findings.h"

#include <stdio.h>

/* "In use" is what is live while the model is followed, and what has leaked afterwards. */
void pprof_write(struct findings *found, FILE *file);
