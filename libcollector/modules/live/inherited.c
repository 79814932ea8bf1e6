#include "libcollector/modules/live/inherited.h"

#include "libcollector/modules/live/store.h"

/* An address lies in the first table that had room among the slots where it may lie. No slot is
 * ever emptied, so a search that comes to an empty one need not look further. */
enum { MAX_TABLES = 24, PROBES = 8, FIRST_BITS = 6, QUADRUPLINGS = 5 };

static struct exp_stats_release_table *tables[MAX_TABLES];

static unsigned capacity_bits(unsigned index)
{
    return FIRST_BITS + index + (index < QUADRUPLINGS ? index : QUADRUPLINGS);
}

static struct exp_stats_release_table *add_table(unsigned index)
{
    uint64_t offset, capacity = UINT64_C(1) << capacity_bits(index), mask = HOST->lock();
    struct exp_stats_release_table *table = tables[index];
    if (!table && (table = store_take(sizeof *table + capacity * sizeof *table->slots, &offset))) {
        table->capacity = capacity;
        store_link(&statistics.header->release_tables, &table->older, offset);
        __atomic_store_n(&tables[index], table, __ATOMIC_RELEASE);
    }
    HOST->unlock(mask);
    return table;
}

/* Returns whether the table has the address now. */
static bool put(struct exp_stats_release_table *table, unsigned bits, uint64_t address,
                uint64_t time)
{
    uint64_t first = (address * GOLDEN_RATIO >> (64 - bits)) & -(uint64_t)PROBES;
    for (struct exp_stats_release_slot *slot = table->slots + first;
         slot < table->slots + first + PROBES; slot++) {
        uint64_t found = exp_stats_load(&slot->address);
        if (!found && __atomic_compare_exchange_n(&slot->address, &found, address, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            __atomic_store_n(&slot->time, time, __ATOMIC_RELEASE);
            return true;
        }
        if (found == address)
            return true;
    }
    return false;
}

void inherited_note_release(uint64_t address, uint64_t time)
{
    /* Once the file has stopped growing, readers are warned, and nobody could read more tables. */
    if (!statistics.forks || statistics.header->overflow_error)
        return;
    for (unsigned i = 0; i < MAX_TABLES; i++) {
        struct exp_stats_release_table *table = __atomic_load_n(&tables[i], __ATOMIC_ACQUIRE);
        if ((!table && !(table = add_table(i))) || put(table, capacity_bits(i), address, time))
            return;
    }
}

void inherited_detach(void)
{
    for (unsigned i = 0; i < MAX_TABLES; i++)
        tables[i] = NULL;
}
