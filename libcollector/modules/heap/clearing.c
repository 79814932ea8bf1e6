#include "libcollector/modules/heap/clearing.h"

#include "experiments/write/syscall.h"
#include "libcollector/modules/heap/real.h"

#include <sys/param.h>

enum { PAGES_AT_ONCE = 256, WORTH_ASKING = 16 * EXP_PAGE_SIZE };

size_t clearing_room(const void *block)
{
    return real_calls.usable_size ? real_calls.usable_size((void *)block) : 0;
}

/* A page that was only read takes no memory. */
static void wipe_unless_clear(char *start, size_t size)
{
    if (*start || memcmp(start, start + 1, size - 1) != 0)
        memset(start, 0, size);
}

/* Pages that are not resident are left alone: the program may never touch them. */
static void wipe_pages(uintptr_t next, uintptr_t end)
{
    while (next < end) {
        unsigned char is_resident[PAGES_AT_ONCE] = {0};
        uintptr_t first = exp_page_floor(next);
        uintptr_t stop = MIN(end, first + PAGES_AT_ONCE * EXP_PAGE_SIZE);
        bool is_known = stop - first >= WORTH_ASKING &&
                        EXP_SYSCALL(mincore, first, stop - first, is_resident) == 0;
        for (size_t page = 0, size; next < stop; page++, next += size) {
            size = MIN(stop, exp_page_floor(next) + EXP_PAGE_SIZE) - next;
            if (!is_known || (is_resident[page] & 1))
                wipe_unless_clear((char *)next, size);
        }
    }
}

/* Up to the end of its room, which a later realloc may bring into use. */
void clearing_wipe(void *block, size_t size, size_t kept)
{
    size_t room = clearing_room(block), end = MAX(size, room);
    if (kept < end && end - kept <= EXP_PAGE_SIZE)
        memset((char *)block + kept, 0, end - kept);
    else if (kept < end)
        wipe_pages((uintptr_t)block + kept, (uintptr_t)block + end);
}
