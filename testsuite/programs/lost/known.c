/* One of each class, with figures that the tests know. The argument is how many documents to lose.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "cases.h"

struct node {
    struct node *next;
    char text[92];
};

struct node *cache;
static void *volatile left, *volatile right;
static char *volatile inside;
static __thread void *volatile local;

static NOINLINE struct node *chain(int length)
{
    struct node *head = NULL;
    while (length--) {
        struct node *node = calloc(1, sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

/* 208,000 bytes in nodes, of which the last holds a title of 50. */
static NOINLINE void fill_cache(void)
{
    struct node *last = cache = chain(2000);
    while (last->next)
        last = last->next;
    last->next = calloc(1, 50);
}

static NOINLINE void **make_document(void)
{
    void **document = calloc(2, sizeof *document);
    KEEP(document);
    return document;
}

static NOINLINE void add_pages(void **document)
{
    document[0] = chain(10);
    KEEP(document);
}

/* 16 bytes, and 1,040 that hang from them. */
static NOINLINE void lose_document(void)
{
    add_pages(make_document());
    BARRIER();
}

static NOINLINE void *lose_in_thread(void *unused)
{
    lose(700);
    return unused;
}

static NOINLINE void share(void)
{
    left = right = block_of(4000);
}

static NOINLINE void point_inside(void)
{
    inside = (char *)block_of(500) + 100;
}

static NOINLINE void fill_local(void)
{
    local = block_of(300);
}

static NOINLINE void map_table(void)
{
    void **table = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(table != MAP_FAILED);
    table[7] = block_of(900);
}

static NOINLINE void exit_with_a_block(void)
{
    void *volatile held = block_of(600);
    exit(held == NULL);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    fill_cache();
    /* Unrolled, the loop would give each document a stack of its own. */
    for (volatile int left_to_lose = argc > 1 ? atoi(argv[1]) : 3; left_to_lose > 0; left_to_lose--)
        lose_document();
    CHECK(!pthread_create(&thread, NULL, lose_in_thread, NULL) && !pthread_join(thread, NULL));
    share();
    point_inside();
    fill_local();
    map_table();
    wipe_stack();
    exit_with_a_block();
    return 1;
}
