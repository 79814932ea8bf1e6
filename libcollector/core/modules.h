/* The registry of modules, their lifecycle and their data files. */
#pragma once

#include <heapledger/module.h>
#include <stdbool.h>
#include <stdint.h>

CollectorModule modules_register(ModuleInterface *module);

/* Finds the preloaded modules and has them register. */
void modules_init(CollectorInterface *collector);
/* Initializes those that have registered in another way. */
void modules_prepare(CollectorInterface *collector);
void modules_open(const char *directory);
void modules_start(void);
void modules_stop(void);
void modules_close(void);
/* In a forked child, and before another attachment. */
void modules_detach(void);
void modules_forget(void);

/* Gives the module the chunked data file, and returns an address inside it; NULL if taken. */
const void *modules_claim_chunks(CollectorModule module);

/* Hook-safe. Appends to the module's own file. */
bool modules_write(CollectorModule module, const void *packet, size_t size);
/* Before the path of the files goes out of reach. The caller holds the process lock. */
void modules_lengthen_files(uint64_t length);
