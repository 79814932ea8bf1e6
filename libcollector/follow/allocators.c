#include "libcollector/follow/allocators.h"

#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/events.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/patches.h"
#include "libcollector/core/process.h"
#include "libcollector/core/segments.h"
#include "libcollector/include/patch_hooks.h"
#include "libcollector/unwind/stack_key.h"

#include <linux/futex.h>
#include <sys/auxv.h>

#pragma weak __heapledger_hook_for
#pragma weak __heapledger_search_is_done

#define LONGEST_WAIT UINT64_C(20000000000)

enum { WAIT_NANOSECONDS = 100 * 1000 * 1000, PROBES = 8, MOST_QUERIES = 32 };

/* The loader's lock guards all of this. */
static struct {
    const struct link_map *objects[MOST_QUERIES];
    const struct exp_binary_query *queries[MOST_QUERIES];
    size_t count, size;
    _Alignas(struct exp_binary_query) char bytes[sizeof(struct exp_patch_answer)];
} batch;
static bool has_warned_of_program;
static uint32_t unanswered_generation; /* a late answer could come at any time there */

static patch_hook_finder *hook_for = __heapledger_hook_for;

void allocators_find_module(void)
{
    hook_for = (patch_hook_finder *)dlsym(RTLD_DEFAULT, "__heapledger_hook_for");
}

void *allocators_hook_for(const struct exp_patch_site *site)
{
    return hook_for(site);
}

void allocators_warn(const char *path, const char *obstacle)
{
    char buffer[256];
    struct exp_text text = exp_text_in(buffer, sizeof buffer);
    exp_text_add(&text, EXP_UNHOOKED_WARNING);
    exp_text_add(&text, obstacle);
    events_warn_about(EXP_PATCH_WARNING_CODE, path, buffer);
}

/* The slot that says that the binary has no allocator, or a free one for that, or NULL. */
static uint32_t *slot_of(const struct exp_binary_query *query, uint32_t *mark)
{
    struct stack_key key = stack_key_root(0);
    for (const uint64_t *word = &query->file_size; (char *)word < (char *)query + query->size;
         word++)
        key = stack_key_extend(key, *word);
    *mark = (uint32_t)(key.wide >> 32) | 1;
    for (size_t i = 0; i < PROBES; i++) {
        uint32_t *slot = &process.plain_binaries[(key.wide + i) % EXP_PLAIN_BINARY_SLOTS];
        uint32_t found = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (!found || found == *mark)
            return slot;
    }
    return NULL;
}

static bool is_known_as_plain(const struct exp_binary_query *query)
{
    uint32_t mark, *slot = slot_of(query, &mark);
    return slot && __atomic_load_n(slot, __ATOMIC_RELAXED) == mark;
}

static void note_as_plain(const struct exp_binary_query *query)
{
    uint32_t mark, *slot = slot_of(query, &mark);
    if (slot)
        __atomic_store_n(slot, mark, __ATOMIC_RELAXED);
}

static bool may_ask(void)
{
    return process_state() == PROCESS_RECORDING && process_is_heard() &&
           unanswered_generation != process.generation;
}

/* About the batch from `first` on. NULL if `collect` does not answer. */
static const struct exp_patch_answer *ask(size_t first, uint32_t first_plan)
{
    if (!may_ask())
        return NULL;
    struct exp_patch_mailbox *mailbox = exp_control_mailbox(process.writer.control);
    mailbox->first_plan = first_plan;
    mailbox->queries_size = (size_t)(batch.bytes + batch.size - (const char *)batch.queries[first]);
    memcpy(mailbox->queries, batch.queries[first], mailbox->queries_size);
    __atomic_store_n(&mailbox->state, EXP_MAILBOX_ASKED, __ATOMIC_RELEASE);
    process_ring_doorbell();
    uint64_t deadline = process_now() + LONGEST_WAIT;
    while (__atomic_load_n(&mailbox->state, __ATOMIC_ACQUIRE) == EXP_MAILBOX_ASKED && may_ask() &&
           process_now() < deadline) {
        struct timespec limit = {0, WAIT_NANOSECONDS};
        if (EXP_SYSCALL(futex, &mailbox->state, FUTEX_WAIT, EXP_MAILBOX_ASKED, &limit) == -EPERM)
            break;
    }
    if (__atomic_load_n(&mailbox->state, __ATOMIC_ACQUIRE) == EXP_MAILBOX_ANSWERED)
        return &mailbox->answer;
    unanswered_generation = process.generation;
    return NULL;
}

static const char *patch(size_t index, const struct exp_patch_answer *answer,
                         struct exp_patch_plan *plans, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (i && i % EXP_PLANS_PER_ANSWER == 0 &&
            (!(answer = ask(index, i)) || answer->binaries_without || answer->plan_count != count))
            return "collect has stopped answering";
        plans[i] = answer->plans[i % EXP_PLANS_PER_ANSWER];
        plans[i].address += batch.objects[index]->l_addr;
    }
    const char *obstacle = patches_prepare(plans, count, hook_for);
    return obstacle ? obstacle : patches_apply(plans, count);
}

static void take_answer(size_t index, const struct exp_patch_answer *answer)
{
    const char *build_id = batch.queries[index]->text, *path = build_id + strlen(build_id) + 1;
    if (*answer->warning)
        events_warn_about(EXP_PATCH_WARNING_CODE, path, answer->warning);
    size_t count = answer->plan_count;
    has_warned_of_program |= !count && batch.objects[index] == _r_debug.r_map;
    if (!count)
        return;
    struct exp_patch_plan *plans = memory_map(count * sizeof *plans);
    const char *obstacle = plans ? patch(index, answer, plans, count) : "memory ran out";
    if (plans)
        memory_unmap(plans, count * sizeof *plans);
    if (obstacle)
        allocators_warn(path, obstacle);
}

static void note_unsearched(void)
{
    static uint32_t noted_generation;
    if (noted_generation != process.generation)
        events_note("unsearched", "collect did not answer, so some binaries were not searched for "
                                  "an allocator of their own");
    noted_generation = process.generation;
}

static void settle_batch(void)
{
    for (size_t next = 0; next < batch.count; next++) {
        const struct exp_patch_answer *answer = ask(next, 0);
        if (!answer) {
            note_unsearched();
            break;
        }
        for (size_t left = answer->binaries_without; left && next < batch.count; left--)
            note_as_plain(batch.queries[next++]);
        if (next < batch.count)
            take_answer(next, answer);
    }
    batch.count = batch.size = 0;
}

/* The module's exported hooks stand in front of the next malloc. */
static bool may_have_allocator(const struct link_map *object)
{
    return object->l_addr != _r_debug.r_ldbase && object->l_addr != getauxval(AT_SYSINFO_EHDR) &&
           !symbols_defines(object, "gnu_get_libc_version") && !symbols_is_module(object) &&
           (symbols_came_late() || object != symbols_next("malloc").object);
}

static bool add_to_batch(const struct link_map *object)
{
    struct exp_binary_query *query = (struct exp_binary_query *)(batch.bytes + batch.size);
    uint64_t mask = process_lock();
    bool fits = batch.count < MOST_QUERIES &&
                segments_describe(object, query, sizeof batch.bytes - batch.size);
    process_unlock(mask);
    if (fits && !is_known_as_plain(query)) {
        batch.objects[batch.count] = object;
        batch.queries[batch.count++] = query;
        batch.size += query->size;
    }
    return fits;
}

static void search(const struct link_map *first, const struct link_map *last)
{
    if (process_ensure_started() != PROCESS_RECORDING || !hook_for)
        return;
    for (const struct link_map *object = first; object != last->l_next; object = object->l_next) {
        if (!may_have_allocator(object) || add_to_batch(object))
            continue;
        settle_batch();
        add_to_batch(object);
    }
    settle_batch();
}

void allocators_search_at_start(const struct link_map *last)
{
    search(_r_debug.r_map, last);
    if (__heapledger_search_is_done && !has_warned_of_program)
        __heapledger_search_is_done(patches_cover);
}

void allocators_search_newcomer(const struct link_map *library)
{
    search(library, library);
}
