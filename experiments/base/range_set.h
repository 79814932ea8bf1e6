/* Address ranges that do not overlap, each with its owner's value. Starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, size;
    uint64_t value;
};

struct range_set {
    void *root;
};

/* `taken` has left the set. `remainders` parts of its range stay: 0, 1, or 2 around a hole. */
typedef void range_handler(void *context, const struct range *taken, unsigned remainders);

/* The range must overlap nothing in the set. An empty one is ignored. */
void range_set_add(struct range_set *set, struct range range);
/* The same without a value, in place of whatever it overlaps. */
void range_set_cover(struct range_set *set, uint64_t start, uint64_t size);
/* The range that holds `address`, or NULL. */
const struct range *range_set_find(const struct range_set *set, uint64_t address);
/* Takes out whatever lies in the given range; false if nothing did. `handler` may be NULL. */
bool range_set_remove(struct range_set *set, uint64_t start, uint64_t size, range_handler *handler,
                      void *context);
/* Takes out everything. */
void range_set_clear(struct range_set *set, range_handler *handler, void *context);
/* In the order of their addresses. */
void range_set_each(const struct range_set *set,
                    void (*visit)(void *context, const struct range *range), void *context);
