#include "libcollector/modules/live/store.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"

#include <errno.h>
#include <sys/mman.h>

/* Each extent adds a quarter, so these are enough for any address space. */
enum { MAX_EXTENTS = 128, CACHE_LINE = 64 };
#define CONFINED_LENGTH (UINT64_C(16) << 30)

/* A mapping of the bytes from `offset` on. */
struct extent {
    char *start;
    uint64_t offset, size;
};

static struct {
    struct exp_folder folder;
    struct exp_file file;
    int error; /* why the file has stopped growing */
    uint64_t used;
    bool *is_ours; /* the kernel clears it in a forked child */
    size_t extent_count;
    struct extent extents[MAX_EXTENTS];
} store;

static struct exp_stats_header private_header;
struct statistics_state statistics = {.header = &private_header};

static struct extent *last_extent(void)
{
    return &store.extents[store.extent_count - 1];
}

static char *address_of(uint64_t offset)
{
    return last_extent()->start + (offset - last_extent()->offset);
}

static int add_extent(size_t needed)
{
    uint64_t offset = exp_page_floor(store.used);
    uint64_t size = exp_page_ceiling(exp_stats_larger(needed, store.used / 4)) + EXP_WINDOW_SIZE;
    if (store.extent_count == MAX_EXTENTS)
        return ENOMEM;
    long start =
        store.error ? exp_map_private(NULL, size) : exp_map_again(NULL, size, address_of(offset));
    if (exp_syscall_error(start))
        return exp_syscall_error(start);
    store.extents[store.extent_count] = (struct extent){(char *)start, offset, size};
    __atomic_store_n(&store.extent_count, store.extent_count + 1, __ATOMIC_RELEASE);
    return 0;
}

/* An extent is never filled to its end, since the next one starts from a page of it. */
static bool fits(size_t size)
{
    return store.extent_count && store.used + size < last_extent()->offset + last_extent()->size;
}

static int grow_file(size_t size)
{
    uint64_t reserved = store.file.reserved, end = exp_page_ceiling(store.used + size);
    int error = fits(size) ? 0 : add_extent(size);
    if (error || end <= reserved || (error = exp_file_lengthen(&store.file, end)) ||
        (error = exp_reserve_pages(address_of(reserved), end - reserved)))
        return error;
    store.file.reserved = end;
    return 0;
}

void store_disown(void)
{
    for (size_t i = 0; i < store.extent_count; i++)
        exp_map_private(store.extents[i].start, store.extents[i].size);
    store.error = ESRCH;
}

void *store_take(size_t size, uint64_t *offset)
{
    if (!store.error && store.is_ours && !*store.is_ours)
        store_disown();
    size = (size + CACHE_LINE - 1) & -(size_t)CACHE_LINE;
    if (!store.error && (store.error = grow_file(size))) {
        statistics.header->overflow_error = (uint32_t)store.error;
        store.used = last_extent()->offset + last_extent()->size;
    }
    if (!fits(size) && add_extent(size) != 0)
        return NULL;
    char *record = address_of(store.used);
    *offset = store.error ? 0 : store.used;
    store.used += size;
    if (!store.error)
        statistics.header->size = store.used;
    return record;
}

void store_link(uint64_t *newest, uint64_t *older, uint64_t offset)
{
    *older = *newest;
    if (offset)
        __atomic_store_n(newest, offset, __ATOMIC_RELEASE);
}

static int create_file(void)
{
    return exp_file_create(&store.file, &store.folder, EXP_STATS_FILE, &store.used);
}

static void mark_as_ours(void)
{
    if (!store.is_ours && (store.is_ours = HOST->map_memory(EXP_PAGE_SIZE)))
        EXP_SYSCALL(madvise, store.is_ours, EXP_PAGE_SIZE, MADV_WIPEONFORK);
    if (store.is_ours)
        *store.is_ours = true;
}

void store_open(const char *directory)
{
    mark_as_ours();
    store.error = exp_folder_init(&store.folder, directory, NULL);
    if (!store.error)
        store.error = HOST->run_with_descriptor(create_file);
    if (!store.error)
        store.extents[store.extent_count++] =
            (struct extent){store.file.window, 0, EXP_WINDOW_SIZE};
    uint64_t offset, mask = HOST->lock();
    struct exp_stats_header *header = store_take(sizeof *header, &offset);
    HOST->unlock(mask);
    statistics.header = header ? header : &private_header;
    statistics.header->size = store.error ? 0 : store.used;
    statistics.header->sample_bytes = statistics.sample_bytes;
    statistics.header->version = EXP_STATS_VERSION;
    __atomic_store_n(&statistics.header->magic, EXP_STATS_MAGIC, __ATOMIC_RELEASE);
    if (store.error)
        HOST->warn("live", "the file of live statistics could not be created, so only the process "
                           "itself can read them");
}

void store_detach(void)
{
    store_disown();
    store.extent_count = store.used = 0;
    private_header = (struct exp_stats_header){0};
    statistics.header = &private_header;
}

void store_lengthen(void)
{
    uint64_t mask = HOST->lock();
    if (statistics.is_open && !store.error)
        exp_file_lengthen(&store.file, CONFINED_LENGTH);
    HOST->unlock(mask);
}
