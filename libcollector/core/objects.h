/* The loaded objects that stacks have pointed into. Hook-safe; it never takes the loader's lock. */
#pragma once

#include <stdint.h>

struct code_epoch {
    uint32_t number; /* rises whenever remembered stacks may be wrong */
    uint32_t seed;   /* rises when an address comes to mean other code */
};

extern __attribute__((visibility("hidden"))) struct code_epoch code_epoch;

void objects_init(void);

/* Puts the object that holds an address in this process's map.xml, once. The caller holds the
 * process lock. */
void objects_publish(uintptr_t address);

void objects_check_unloads(void);
/* After a time in which unloads went unseen. */
void objects_forget(void);
