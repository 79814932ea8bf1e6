/* What libFuzzer calls, and what the targets share. replay.c stands in for libFuzzer in tests. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
/* Weak, because replay.c lacks it and never mutates. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) __attribute__((weak));

/* Empties a folder of this process's own under $TMPDIR, and makes it the current one. */
void fuzz_start_afresh(void);
/* Creates or extends a file. */
void fuzz_write(const char *path, const void *data, size_t size, uint64_t offset);

/* Run the analyzer in this process. It must report, or say why it cannot. NULL is no verb. */
void fuzz_verb(const char *name, char **arguments);
/* `variant` picks the format, the kind of memory, and whether the page is made too. */
void fuzz_all_views(const char *experiment, size_t variant);
/* Imports a trace, and reads what that wrote. */
void fuzz_import(const uint8_t *data, size_t size);
/* Holds a rule that matches nothing against each spelling of the names at evenly spread offsets. */
void fuzz_suppress(const char *binary, size_t size, size_t lookups);
