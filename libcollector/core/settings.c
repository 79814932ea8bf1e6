#include "libcollector/core/settings.h"

#include "libcollector/core/memory.h"
#include "libcollector/include/decimal.h"

#include <string.h>

enum { DEFAULT_DEPTH = 256, MAX_DEPTH = 16384 };

struct settings settings;

/* `key:value` items, each ended by NUL, then an empty one. */
static const char *items = "";

static void decode(const char *text, char *out)
{
    for (; *text; text++) {
        if (strncmp(text, "%25", 3) == 0 || strncmp(text, "%3B", 3) == 0) {
            *out++ = text[1] == '2' ? '%' : ';';
            text += 2;
        } else {
            *out++ = (char)(*text == ';' ? '\0' : *text);
        }
    }
}

const char *settings_value(const char *key)
{
    size_t length = strlen(key);
    for (const char *item = items; *item; item += strlen(item) + 1)
        if (strncmp(item, key, length) == 0 && item[length] == ':')
            return item + length + 1;
    return NULL;
}

bool settings_load(const char *text)
{
    char *decoded = memory_keep(strlen(text) + 2);
    if (!decoded)
        return false;
    decode(text, decoded);
    items = decoded;
    settings.text = text;

    size_t depth = decimal_value(settings_value("depth"));
    settings.depth = depth == 0 ? DEFAULT_DEPTH : depth < MAX_DEPTH ? depth : MAX_DEPTH;
    decimal_range(settings_value("t"), &settings.start_after, &settings.stop_after);
    const char *pause = settings_value("y");
    settings.pause_signal = (int)decimal_value(pause);
    settings.starts_paused = pause && !strchr(pause, ',');
    settings.marker_signal = (int)decimal_value(settings_value("l"));
    const char *scan = settings_value("scan");
    settings.scan = !scan || strcmp(scan, "off") == 0 ? SCAN_OFF
                    : strcmp(scan, "on") == 0         ? SCAN_ON
                                                      : SCAN_AUTO;
    return true;
}
