/* Reading an experiment's files. They are read, not mapped: mapped pages would count as resident,
 * and a file that shrinks would kill the reader. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* -1 with errno set on failure. Only a regular file is ever opened, since merely opening a device
 * or a pipe can have effects; anything else is EINVAL. */
int exp_open_file(const char *path);
int exp_open_in(const char *directory, const char *name);
/* Words for errno after a failed open. */
const char *exp_open_failure(void);
/* Accepts -1. */
void exp_close_file(int file);

/* 0 for -1. */
uint64_t exp_file_size(int file);
/* Returns fewer than `size` bytes only at the end of the file or on a fault. */
size_t exp_read_at(int file, void *buffer, size_t size, uint64_t offset);
/* The start of the first block from `offset` on that is no hole, or the end of the file. */
uint64_t exp_skip_holes(int file, uint64_t offset);
