/* What `collect` does for programs in a scripting language. */
#pragma once

#include "libcollector/collect/options/options.h"

/* Mentions --script-frames if it is off and `program` is an interpreter, or a script for one. */
void script_mention_option(const struct options *options, const char *program);
