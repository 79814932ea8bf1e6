/* Runs the recorder on CollectorInterface alone, as inside gprofng's collector. */
#pragma once

#include <heapledger/module.h>
#include <stdbool.h>

/* Once the experiment is open. */
void plain_host_attach(CollectorModule module);
void plain_host_set_collecting(bool collecting);
/* In a forked child. */
void plain_host_detach(void);
