/* Finds descendants of the program that are not on the roster: one that has only just been forked,
 * is in the middle of an exec, or is not recorded itself but may start one that is. */
#pragma once

#include "libcollector/collect/launch/run.h"

bool offspring_exist(const struct run *run);
