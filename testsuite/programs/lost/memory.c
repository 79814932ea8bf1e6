/* The allocator's corners, and pointers kept outside the heap. */
#define _GNU_SOURCE
#include <malloc.h>
#include <sys/mman.h>

#include "cases.h"

enum { PAGE = 4096 };

static void *volatile roots[100];

static NOINLINE void **box_of(size_t count, size_t size)
{
    void **box = block_of(count * sizeof *box);
    for (size_t i = 0; i < count; i++)
        box[i] = block_of(size);
    return box;
}

static void **map_pages(size_t count)
{
    void **pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static void empty_blocks(void)
{
    roots[0] = block_of(0);
    box_of(3, 0);
    block_of(0);
}

static void realloc_grows_and_moves(void)
{
    void **vector = NULL;
    for (size_t count = 1; count <= 40; count++) {
        void **grown = realloc(vector, count * sizeof *vector);
        CHECK(grown);
        vector = grown;
        vector[count - 1] = block_of(30);
    }
    roots[0] = vector;
    roots[1] = realloc(box_of(4, 50), 5000);
    roots[1] = NULL;
}

/* The pointers that are cut off stay in memory, and growing again brings them back in range. */
static void realloc_shrinks(void)
{
    roots[0] = realloc(box_of(10, 60), 8 * sizeof(void *));
    roots[1] = realloc(box_of(40, 20), 4 * sizeof(void *));
    roots[1] = realloc(roots[1], 40 * sizeof(void *));
}

static void reused_blocks_full_of_old_pointers(void)
{
    for (int i = 0; i < 100; i++) {
        free(box_of(8, 24));
        roots[i] = malloc(8 * sizeof(void *));
    }
}

/* glibc's pointer to the free chunk that follows lands in the last word of such a block. */
static void beside_free_chunks(void)
{
    for (int i = 0; i < 20; i++) {
        block_of(2008);
        roots[i] = block_of(2008);
    }
    for (int i = 0; i < 20; i++) {
        free(roots[i]);
        roots[i] = NULL;
    }
    block_of(4008);
}

static void mapped_blocks(void)
{
    enum { SIZE = 1 << 20, LAST = SIZE / sizeof(void *) - 1 };
    void **kept = block_of(SIZE), **lost = block_of(SIZE);
    roots[0] = kept;
    kept[LAST] = block_of(11);
    lost[LAST] = block_of(13);
    block_of(3 * SIZE);
}

static void aligned_blocks(void)
{
    void *block;
    CHECK(!posix_memalign(&block, 256, 1000));
    *(void **)block = aligned_alloc(64, 640);
    KEEP(block);
    KEEP(memalign(PAGE, 300));
    KEEP(valloc(77));
    roots[0] = aligned_alloc(128, 128);
}

static void own_mapping(void)
{
    void **pages = map_pages(3);
    for (size_t page = 0; page < 3; page++)
        pages[page * PAGE / sizeof *pages] = block_of(100 << page);
    CHECK(!munmap((char *)pages + PAGE, PAGE));
}

static void own_break(void)
{
    lose(35);
    void **area = sbrk(PAGE);
    CHECK(area != (void *)-1);
    area[10] = box_of(2, 90);
}

static void read_only_mapping(void)
{
    void **page = map_pages(1);
    *page = box_of(3, 45);
    CHECK(!mprotect(page, PAGE, PROT_READ));
    lose(17);
}

static const struct named_case cases[] = {
    CASE(empty_blocks),       CASE(realloc_grows_and_moves),
    CASE(realloc_shrinks),    CASE(reused_blocks_full_of_old_pointers),
    CASE(beside_free_chunks), CASE(mapped_blocks),
    CASE(aligned_blocks),     CASE(own_mapping),
    CASE(own_break),          CASE(read_only_mapping),
};

MAIN(cases)
