/* The check of the Host header. Without it, any web site could point its own name at this server
 * and read the answers through its visitor's browser. A numeric address cannot be so abused. */
#pragma once

#include "experiments/base/memory.h"

#include <stdbool.h>

/* `host` is NAME or NAME:PORT, and so are the `allowed`. Ports are ignored: tunnels change them. */
bool host_is_allowed(const char *host, const struct string_list *allowed);
