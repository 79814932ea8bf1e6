/* Named frames: entry points, script lines, classes. Hook-safe. They outlive a fork. */
#pragma once

#include <stdint.h>

uint64_t names_intern(const char *name, const char *role, const char *file, uint32_t line);
int names_describe(uint64_t frame, const char **name, const char **file, uint32_t *line);

/* Puts a named frame in this process's map.xml, once. The caller holds the process lock. */
void names_publish(uint64_t frame);
