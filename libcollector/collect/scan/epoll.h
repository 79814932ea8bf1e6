/* A server may give the only pointer to a connection's state to the kernel. */
#pragma once

#include "experiments/pack/scan_layout.h"

/* Adds what the process's epoll sets will hand back. */
void epoll_add_pointers(uint32_t pid, struct exp_scan_layout *layout);
