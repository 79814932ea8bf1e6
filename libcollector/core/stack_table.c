#include "libcollector/core/stack_table.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/code_events.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/names.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"

#include <string.h>
#include <sys/mman.h>

/* Stacks are stored in pieces counted from the outermost frame, which stacks can share. */
enum { PIECE_FRAMES = 8, FIRST_TABLE_BITS = 8, GROWTH_BITS = 2 };
/* A new stack mostly differs from a known one only in this many of its innermost pieces. */
enum { INNER_PIECES = 8 };
enum { LARGE_TABLE_SIZE = 4 * 1024 * 1024 };
enum { KEPT_PER_BLOCK = 4096, MAX_KEPT_BLOCKS = 16384 };

struct piece {
    uint32_t outer, count;
    uint64_t frames[PIECE_FRAMES];
};

static _Alignas(STACK_TABLE_BITS_MASK + 1) struct stack_entry first_table[1 << FIRST_TABLE_BITS];
uintptr_t stack_table;
static size_t entry_count;
static bool stored_code_without_table;

/* By id, if a module wants them. */
static struct piece **kept;

static void replace_table(uintptr_t fresh)
{
    uintptr_t old = stack_table;
    __atomic_store_n(&stack_table, fresh, __ATOMIC_RELEASE);
    if (old && stack_table_entries(old) != first_table)
        memory_retire(stack_table_entries(old),
                      stack_table_capacity(old) * sizeof(struct stack_entry));
}

void stack_table_reset(void)
{
    memset(first_table, 0, sizeof first_table);
    replace_table((uintptr_t)first_table | FIRST_TABLE_BITS);
    entry_count = 0;
}

static void put(uintptr_t table, struct stack_key key, uint32_t id)
{
    struct stack_entry *entry;
    stack_table_probe(table, key, &entry);
    entry->key = key;
    __atomic_store_n(&entry->id, id, __ATOMIC_RELEASE);
}

static bool grow(void)
{
    size_t capacity = stack_table_capacity(stack_table);
    size_t size = (capacity << GROWTH_BITS) * sizeof(struct stack_entry);
    void *memory = memory_map(size);
    if (!memory)
        return false;
    /* Look-ups are spread over all its pages, and would each miss the TLB. */
    if (size >= LARGE_TABLE_SIZE)
        EXP_SYSCALL(madvise, memory, size, MADV_HUGEPAGE);
    uintptr_t table = (uintptr_t)memory | ((stack_table & STACK_TABLE_BITS_MASK) + GROWTH_BITS);
    const struct stack_entry *entries = stack_table_entries(stack_table);
    for (size_t i = 0; i < capacity; i++)
        if (entries[i].id)
            put(table, entries[i].key, entries[i].id);
    replace_table(table);
    return true;
}

/* Without memory for the table, a stack is merely written again when it comes up again. */
static void remember(struct stack_key key, uint64_t id)
{
    if (id > UINT32_MAX || (entry_count >= stack_table_capacity(stack_table) / 2 && !grow()))
        return;
    put(stack_table, key, (uint32_t)id);
    entry_count++;
}

void stack_table_keep_frames(void)
{
    if (!kept)
        kept = memory_map(MAX_KEPT_BLOCKS * sizeof(struct piece *));
}

static void keep(uint64_t id, const uint64_t *frames, size_t count, uint64_t outer)
{
    if (!kept || id / KEPT_PER_BLOCK >= MAX_KEPT_BLOCKS)
        return;
    struct piece **block = &kept[id / KEPT_PER_BLOCK];
    if (!*block && !(*block = memory_map(KEPT_PER_BLOCK * sizeof **block)))
        return;
    struct piece *piece = &(*block)[id % KEPT_PER_BLOCK];
    *piece = (struct piece){.outer = (uint32_t)outer, .count = (uint32_t)count};
    memcpy(piece->frames, frames, count * sizeof *frames);
}

size_t stack_table_frames(uint64_t id, uint64_t *frames, size_t capacity)
{
    size_t count = 0;
    while (kept && id > EXP_STACK_NONE && id / KEPT_PER_BLOCK < MAX_KEPT_BLOCKS &&
           kept[id / KEPT_PER_BLOCK] && count < capacity) {
        const struct piece *piece = &kept[id / KEPT_PER_BLOCK][id % KEPT_PER_BLOCK];
        for (size_t i = 0; i < piece->count && count < capacity; i++)
            frames[count++] = piece->frames[i];
        id = piece->outer;
    }
    return count;
}

static struct stack_key extend(struct stack_key key, const uint64_t *frames, size_t count)
{
    while (count > 0)
        key = stack_key_extend(key, frames[--count]);
    return key;
}

static uint64_t store_piece(struct stack_key key, const uint64_t *frames, size_t count,
                            uint64_t outer)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i] >= EXP_NAMED_FRAME_BASE) {
            names_publish(frames[i]);
        } else {
            objects_publish(frames[i]);
            stored_code_without_table |= code_events_check_frame(frames[i]);
        }
    }
    uint64_t id;
    if (!process_has_files() ||
        !process_wrote(exp_writer_stack(&process.writer, frames, count, outer, &id)))
        return 0;
    keep(id, frames, count, outer);
    remember(key, id);
    return id;
}

static uint64_t store(struct stack_key key, const uint64_t *frames, size_t count, uint64_t outer)
{
    while (count > 0) {
        size_t size = count < PIECE_FRAMES ? count : PIECE_FRAMES;
        count -= size;
        key = extend(key, frames + count, size);
        uint64_t id = stack_table_find(key);
        if (!(outer = id ? id : store_piece(key, frames + count, size, outer)))
            break;
    }
    return outer ? outer : EXP_STACK_NONE;
}

uint64_t stack_table_intern_linked(const uint64_t *frames, size_t count, uint64_t outer)
{
    struct stack_key root = stack_key_root(__atomic_load_n(&code_epoch.seed, __ATOMIC_ACQUIRE));
    if (outer)
        root = stack_key_extend(stack_key_extend(root, EXP_FRAME_LEAF_CHECK), outer);
    struct stack_key keys[INNER_PIECES], key = root; /* [N % INNER_PIECES]: of the outer N pieces */
    size_t pieces = 0;
    for (size_t left = count, size; left > 0; left -= size) {
        size = left < PIECE_FRAMES ? left : PIECE_FRAMES;
        keys[pieces++ % INNER_PIECES] = key;
        key = extend(key, frames + left - size, size);
    }
    uint64_t id = stack_table_find(key);
    if (id)
        return id;
    uint64_t mask = process_lock();
    stored_code_without_table = false;
    size_t known = pieces;
    while (!id && known > 1 && pieces - known < INNER_PIECES)
        id = stack_table_find(keys[--known % INNER_PIECES]);
    id = id ? store(keys[known % INNER_PIECES], frames, count - known * PIECE_FRAMES, id)
            : store(root, frames, count, outer);
    bool may_have_new_names = stored_code_without_table;
    process_unlock(mask);
    if (may_have_new_names)
        perf_map_read();
    return id;
}

uint64_t stack_table_intern(const uint64_t *frames, size_t count)
{
    return stack_table_intern_linked(frames, count, 0);
}
