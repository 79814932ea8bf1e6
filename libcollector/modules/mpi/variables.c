#include "libcollector/modules/mpi/variables.h"

#include "libcollector/include/live_service.h"

#include <heapledger/extension.h>
#include <string.h>

// clang-format off
#define COUNTER(scope, name, id, what) {name, scope, CLASS_COUNTER, EXP_STATS_##id, "Number of " what}

/* The names are MVAPICH2's. */
#define VARIABLES(scope, prefix, who)                                                              \
    {prefix "mem_allocated", scope, CLASS_LEVEL, 0, "Bytes allocated by " who " and not freed"},   \
    {prefix "mem_allocated", scope, CLASS_HIGH_WATER_MARK, 0,                                      \
     "Most bytes allocated by " who " at one time"},                                               \
    COUNTER(scope, prefix "num_malloc_calls", MALLOC_CALLS,                                        \
            "calls of malloc and operator new by " who),                                           \
    COUNTER(scope, prefix "num_calloc_calls", CALLOC_CALLS, "calls of calloc by " who),            \
    COUNTER(scope, prefix "num_realloc_calls", REALLOC_CALLS, "calls of realloc by " who),         \
    COUNTER(scope, prefix "num_memalign_calls", MEMALIGN_CALLS, "aligned allocations by " who),    \
    COUNTER(scope, prefix "num_strdup_calls", STRDUP_CALLS,                                        \
            "calls of strdup and strndup by " who),                                                \
    COUNTER(scope, prefix "num_free_calls", FREE_CALLS,                                            \
            "calls of free and operator delete for blocks of " who),                               \
    COUNTER(scope, prefix "num_memalign_free_calls", MEMALIGN_FREE_CALLS,                          \
            "frees of aligned blocks of " who)
// clang-format on

const struct variable variables[VARIABLE_COUNT] = {
    VARIABLES(SCOPE_PROCESS, "", "the process"),
    VARIABLES(SCOPE_LIBRARY, "mpi_", "the MPI library"),
};

enum { MAX_ENTRIES = 16384 };

/* A handle or, without a variable, a session. */
static struct entry {
    MPI_T_pvar_session session; /* NULL while it is unused */
    const struct variable *variable;
    uint64_t mark; /* a counter's value at the handle's creation, or the high-water mark since */
} entries[MAX_ENTRIES];
static size_t entry_count;

/* The collector's lock blocks signals, so tools may read from a handler. */
#define WITH_LOCK(call)                               \
    ({                                                \
        uint64_t mask = __collector_extension.lock(); \
        int result = (call);                          \
        __collector_extension.unlock(mask);           \
        result;                                       \
    })

static struct entry *find_entry(MPI_T_pvar_session session)
{
    for (size_t i = 0; i < entry_count; i++)
        if (entries[i].session == session)
            return &entries[i];
    return NULL;
}

static struct entry *add_entry(struct entry entry)
{
    struct entry *room = find_entry(NULL);
    if (!room && entry_count < MAX_ENTRIES)
        room = &entries[entry_count++];
    if (room)
        *room = entry;
    return room;
}

static bool is_high_water_mark(const struct variable *variable)
{
    return variable && variable->class == CLASS_HIGH_WATER_MARK;
}

/* The present value. For a high-water mark that is the level, and the handles that exist
 * are brought up to date. */
static uint64_t value_of(const struct variable *variable)
{
    struct exp_stats_totals totals;
    const struct live_service *live = &__heapledger_live;
    bool is_whole = variable->scope == SCOPE_PROCESS;
    (is_whole ? live->totals : live->share_totals)(&totals);
    if (is_high_water_mark(variable)) {
        uint64_t recent = is_whole ? live->take_recent_peak() : live->take_recent_share_peak();
        uint64_t peak = exp_stats_larger(recent, totals.level);
        for (size_t i = 0; i < entry_count; i++)
            if (entries[i].variable == variable)
                entries[i].mark = exp_stats_larger(entries[i].mark, peak);
    }
    return variable->class == CLASS_COUNTER ? totals.whole_counters[variable->counter]
                                            : totals.level;
}

static int check(MPI_T_pvar_session session, const struct entry *entry)
{
    if (!session || !find_entry(session))
        return MPI_ERROR(invalid_session);
    return !entry || (entry->session == session && entry->variable) ? MPI_SUCCESS
                                                                    : MPI_ERROR(invalid_handle);
}

static int create(MPI_T_pvar_session session, const struct variable *variable,
                  MPI_T_pvar_handle *handle)
{
    int error = check(session, NULL);
    if (error != MPI_SUCCESS)
        return error;
    *handle = (MPI_T_pvar_handle)add_entry((struct entry){session, variable, value_of(variable)});
    return *handle ? MPI_SUCCESS : MPI_ERROR(out_of_handles);
}

static int read_entry(MPI_T_pvar_session session, const struct entry *entry, uint64_t *value)
{
    int error = check(session, entry);
    if (error != MPI_SUCCESS)
        return error;
    *value = value_of(entry->variable);
    if (entry->variable->class == CLASS_COUNTER)
        *value = exp_stats_not_negative(*value - entry->mark);
    else if (is_high_water_mark(entry->variable))
        *value = entry->mark;
    return MPI_SUCCESS;
}

static int destroy(MPI_T_pvar_session session, struct entry *entry)
{
    int error = check(session, entry);
    if (error == MPI_SUCCESS)
        *entry = (struct entry){0};
    return error;
}

bool handle_is_ours(MPI_T_pvar_handle handle)
{
    return (uintptr_t)handle - (uintptr_t)entries < sizeof entries;
}

int session_add(MPI_T_pvar_session session)
{
    return WITH_LOCK(add_entry((struct entry){.session = session}) ? MPI_SUCCESS
                                                                   : MPI_ERROR(out_of_sessions));
}

int handle_create(MPI_T_pvar_session session, int index, MPI_T_pvar_handle *handle)
{
    return WITH_LOCK(create(session, &variables[index], handle));
}

int handle_check(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return WITH_LOCK(check(session, (struct entry *)handle));
}

int handle_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buffer)
{
    uint64_t value;
    _Static_assert(sizeof value == sizeof(unsigned long), "both datatypes have this size");
    int error = WITH_LOCK(read_entry(session, (struct entry *)handle, &value));
    if (error == MPI_SUCCESS)
        memcpy(buffer, &value, sizeof value);
    return error;
}

int handle_destroy(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return WITH_LOCK(destroy(session, (struct entry *)handle));
}

void session_forget(MPI_T_pvar_session session)
{
    uint64_t mask = __collector_extension.lock();
    for (size_t i = 0; i < entry_count; i++)
        if (!session || entries[i].session == session)
            entries[i] = (struct entry){0};
    __collector_extension.unlock(mask);
}
