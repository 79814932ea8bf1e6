/* Which row of a list is selected, and which rows are in sight. Starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct scroll {
    size_t count, selected, first;
    size_t height; /* rows in sight */
    /* Once the user has chosen a row, the selection stays with it when the rows reorder. Until
     * then it stays at the top. */
    bool is_held;
    uint32_t held_id;
};

/* Keeps the selection within the rows, and in sight. */
void scroll_fit(struct scroll *scroll, size_t count, int height);
/* Moves the selection; false if the key is not for that. */
bool scroll_by_key(struct scroll *scroll, int key);
