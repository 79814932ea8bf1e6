/* The options of statistics. See doc/live.md. */
#pragma once

#include "libcollector/collect/options/options.h"

/* For option_table. A dump implies `--live`. */
const char *statistics_apply(struct options *options, const char *value);
const char *statistics_apply_dump(struct options *options, const char *value);
const char *statistics_apply_dump_descriptor(struct options *options, const char *value);
const char *statistics_apply_dump_minimum(struct options *options, const char *value);
const char *statistics_apply_dump_format(struct options *options, const char *value);

/* After the last option. Exits if they do not go together. */
void statistics_options_finish(struct options *options);
