#pragma once

#include <stdbool.h>

/* A number or a name, with or without SIG, of a signal that a program can catch and return from. */
bool parse_signal(const char *text, int *number);
