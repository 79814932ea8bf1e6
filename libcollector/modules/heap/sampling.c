#include "libcollector/modules/heap/sampling.h"

#include <string.h>

enum { BUCKET_COUNT = 1 << SAMPLING_BUCKET_BITS, SLOTS_PER_NODE = 3, NODES_PER_SLAB = 8192 };
enum { FRACTION_BITS = 32, FILTER_STUCK = UINT8_MAX };

#define LN_2 UINT64_C(0xb17217f8) /* with FRACTION_BITS */
#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

/* Nodes are never freed, so a bucket can be searched while it changes. */
struct node {
    const void *slots[SLOTS_PER_NODE];
    struct node *next;
};

_Alignas(64) struct sampling_filters sampling_filters;
static struct node *buckets[BUCKET_COUNT];
static struct node *unused_nodes, *end_of_nodes;
static uint64_t thread_seed;
static bool has_sampled;
static bool has_fixed_seed;

static uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += GOLDEN_STEP;
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* -log2(value / 2^64), in integers: the floating-point flags are the program's. */
static uint64_t negative_log2(uint64_t value)
{
    int shift = __builtin_clzll(value);
    uint64_t mantissa = value << shift, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        uint64_t square = (uint64_t)((unsigned __int128)mantissa * mantissa >> 64);
        uint64_t carries = square >> 63;
        fraction = fraction << 1 | carries;
        mantissa = square << (1 - carries);
    }
    return ((uint64_t)(shift + 1) << FRACTION_BITS) - fraction;
}

/* Exponential, rounded up: a request of n bytes reaches it with probability 1 - exp(-n / mean). */
static uint64_t draw_distance(void)
{
    if (!recorder_thread.random_state) {
        uint64_t seed = __atomic_add_fetch(&thread_seed, GOLDEN_STEP, __ATOMIC_RELAXED);
        recorder_thread.random_state = next_random(&seed);
    }
    unsigned __int128 distance = negative_log2(next_random(&recorder_thread.random_state) | 1);
    return (uint64_t)((distance * LN_2 >> FRACTION_BITS) * recorder.sampling_mean >>
                      FRACTION_BITS) +
           1;
}

static bool takes(size_t size)
{
    if (sampling_passes_over(size))
        return false;
    if (!recorder_thread.bytes_to_sample) {
        recorder_thread.bytes_to_sample = draw_distance();
        if (sampling_passes_over(size))
            return false;
    }
    recorder_thread.bytes_to_sample = draw_distance();
    return true;
}

/* A call that passes over takes no guard, so a hook within it would draw for the same bytes again.
 * Where hooks nest, the distance is therefore kept out of the way between requests. */
bool sampling_selects(size_t size)
{
    if (!recorder.hooks_nest)
        return takes(size);
    if (!recorder_thread.bytes_to_sample && recorder_thread.parked_mean == recorder.sampling_mean)
        recorder_thread.bytes_to_sample = recorder_thread.parked_bytes;
    bool is_taken = takes(size);
    recorder_thread.parked_bytes = recorder_thread.bytes_to_sample;
    recorder_thread.parked_mean = recorder.sampling_mean;
    recorder_thread.bytes_to_sample = 0;
    return is_taken;
}

void sampling_init(bool has_seed, uint64_t seed)
{
    /* The samples of an earlier attachment. */
    if (has_sampled) {
        memset(&sampling_filters, 0, sizeof sampling_filters);
        memset(buckets, 0, sizeof buckets);
    }
    has_sampled = true;
    has_fixed_seed = has_seed;
    thread_seed = has_fixed_seed ? next_random(&seed) : arch_ticks();
}

void sampling_restart(void)
{
    /* Another thread may have been changing these. */
    unused_nodes = end_of_nodes = NULL;
    /* Siblings would otherwise all draw the same samples. */
    thread_seed += has_fixed_seed ? recorder_thread.random_state : arch_ticks();
    recorder_thread.random_state = recorder_thread.bytes_to_sample = 0;
    recorder_thread.parked_bytes = 0;
}

/* A count that reaches the top stays there, since it may be too low from then on. */
static void adjust_count(uint8_t *count, int change)
{
    uint8_t old = __atomic_load_n(count, __ATOMIC_RELAXED);
    while (old != FILTER_STUCK &&
           !__atomic_compare_exchange_n(count, &old, (uint8_t)(old + change), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

static void adjust_filters(const void *block, int change)
{
    size_t bucket = sampling_bucket(block);
    adjust_count(&sampling_filters.coarse[bucket % SAMPLING_COARSE_BUCKETS], change);
    adjust_count(&sampling_filters.fine[bucket], change);
}

static bool replace_slot(const void *block, const void *from, const void *to)
{
    struct node *node = __atomic_load_n(&buckets[sampling_bucket(block)], __ATOMIC_ACQUIRE);
    for (; node; node = node->next) {
        for (size_t i = 0; i < SLOTS_PER_NODE; i++) {
            const void *expected = from;
            if (__atomic_load_n(&node->slots[i], __ATOMIC_RELAXED) == from &&
                __atomic_compare_exchange_n(&node->slots[i], &expected, to, false, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
                return true;
        }
    }
    return false;
}

static bool add_node(const void *block)
{
    uint64_t mask = recorder.host->lock();
    if (unused_nodes == end_of_nodes) {
        unused_nodes = recorder.host->map_memory(NODES_PER_SLAB * sizeof *unused_nodes);
        end_of_nodes = unused_nodes ? unused_nodes + NODES_PER_SLAB : NULL;
    }
    struct node *node = unused_nodes;
    if (node) {
        struct node **bucket = &buckets[sampling_bucket(block)];
        unused_nodes++;
        *node = (struct node){.slots = {block}, .next = *bucket};
        __atomic_store_n(bucket, node, __ATOMIC_RELEASE);
    }
    recorder.host->unlock(mask);
    return node != NULL;
}

bool sampling_add(const void *block)
{
    adjust_filters(block, 1);
    return replace_slot(block, NULL, block) || add_node(block);
}

bool sampling_remove(const void *block)
{
    if (!sampling_may_hold(block) || !replace_slot(block, block, NULL))
        return false;
    adjust_filters(block, -1);
    return true;
}
