#pragma once

#include "libcollector/collect/options/options.h"

/* Exits after --help, --version or a mistake. */
void command_line_parse(struct options *options, int argc, char **argv);
