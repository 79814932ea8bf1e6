/* TCP sockets. Addresses are `[HOST:]PORT`; the host defaults to loopback, and an
 * IPv6 address stands in brackets. Each gives a descriptor, or -1 and an error. */
#pragma once

#include "experiments/base/error.h"

/* `*bound` is the address in use, as `HOST:PORT`, for the caller to free. */
int network_listen(const char *address, char **bound, struct exp_error *error);
/* The first connection on which anything is sent. */
int network_accept(int listener, struct exp_error *error);
int network_connect(const char *address, struct exp_error *error);
