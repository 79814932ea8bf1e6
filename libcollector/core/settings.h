/* The parameters that `collect` passed; doc/format.md lists them. Read-only after start-up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum scan_mode { SCAN_OFF, SCAN_AUTO, SCAN_ON };

struct settings {
    const char *text;
    size_t depth;
    uint64_t start_after, stop_after; /* nanoseconds, or 0 */
    int pause_signal, marker_signal;  /* or 0 */
    bool starts_paused;
    enum scan_mode scan;
};

extern __attribute__((visibility("hidden"))) struct settings settings;

/* `text` must last. False when out of memory. */
bool settings_load(const char *text);
/* The decoded value, or NULL. */
const char *settings_value(const char *key);
