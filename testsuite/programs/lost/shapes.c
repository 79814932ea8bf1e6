/* Linked structures, and pointers that miss the start of their block. */
#include <stdint.h>

#include "cases.h"

struct node {
    struct node *next, *other;
    char name[24];
};

static void *volatile roots[4];

static NOINLINE struct node *make_list(int length)
{
    struct node *head = NULL;
    while (length--) {
        struct node *node = block_of(sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

static struct node *last_of(struct node *node)
{
    while (node->next)
        node = node->next;
    return node;
}

static NOINLINE struct node *make_ring(int length)
{
    struct node *head = make_list(length);
    return last_of(head)->next = head;
}

static NOINLINE struct node *make_tree(int depth)
{
    if (depth == 0)
        return NULL;
    struct node *node = block_of(sizeof *node);
    node->next = make_tree(depth - 1);
    node->other = make_tree(depth - 1);
    return node;
}

static void list(void)
{
    roots[0] = make_list(50);
    make_list(10);
}

static void list_cut_short(void)
{
    struct node *head = make_list(20);
    roots[0] = head;
    head->next->next->next = NULL;
}

static void rings(void)
{
    roots[0] = make_ring(3);
    make_ring(7);
    make_ring(1);
}

static void tree_with_freed_root(void)
{
    free(make_tree(6));
}

static void doubly_linked(void)
{
    for (struct node *node = make_list(12); node->next; node = node->next)
        node->next->other = node;
}

/* The head is younger than one ring and older than the other, so address order cannot find it.
 * It points to the oldest node of all, which valgrind would otherwise take for a second head. */
static void rings_under_a_head(void)
{
    struct node *older = make_ring(4);
    struct node *head = block_of(100);
    head->next = older->next->next->next;
    head->other = make_ring(5);
}

static void two_heads_one_tail(void)
{
    struct node *first = block_of(64), *tail = make_list(6), *second = block_of(128);
    first->next = second->next = tail;
}

static void lost_points_to_kept(void)
{
    roots[0] = make_list(5);
    last_of(make_list(3))->next = roots[0];
}

static void hash_table_without_its_chains(void)
{
    enum { BUCKETS = 16 };
    struct node **table = block_of(BUCKETS * sizeof *table);
    for (int i = 0; i < BUCKETS; i++)
        table[i] = make_list(i % 4);
    for (int i = 0; i < BUCKETS; i++)
        free(table[i]);
    free(table);
}

/* What hangs from a possibly lost block is possibly lost too, unless it has a better path. */
static void keep_by_interior_pointers(void)
{
    struct node *head = make_list(6);
    roots[0] = head->name;
    roots[1] = head->next->next->next->next;
    roots[2] = (char *)block_of(301) + 300;
}

static void interior_pointer_in_lost_block(void)
{
    void **head = block_of(48);
    head[2] = make_list(3)->name;
}

static void one_past_the_end(void)
{
    roots[0] = (char *)block_of(96) + 96;
    roots[1] = (char *)block_of(100) + 100;
}

static void disguised_pointers(void)
{
    static volatile struct __attribute__((packed, aligned(8))) {
        char tag;
        void *pointer;
    } unaligned;
    unaligned.pointer = block_of(70);
    KEEP(&unaligned);
    roots[0] = (void *)~(uintptr_t)block_of(110);
    roots[1] = (void *)((uintptr_t)block_of(130) | 1);
}

/* As sqlite does. valgrind's heuristics would call the first reachable. */
static void keep_behind_a_length(void)
{
    uint64_t *right = block_of(8 + 203), *wrong = block_of(8 + 403);
    *right = 203;
    *wrong = 400;
    roots[0] = right + 1;
    roots[1] = wrong + 1;
}

/* As the strings of the old C++ ABI: length, capacity and a count come before the text. */
static void keep_behind_a_string_header(void)
{
    size_t *right = block_of(24 + 50 + 1), *wrong = block_of(24 + 90 + 1);
    right[0] = wrong[0] = 10;
    right[1] = wrong[1] = 50;
    roots[0] = right + 3;
    roots[1] = wrong + 3;
}

static const struct named_case cases[] = {
    CASE(list),
    CASE(list_cut_short),
    CASE(rings),
    CASE(tree_with_freed_root),
    CASE(doubly_linked),
    CASE(rings_under_a_head),
    CASE(two_heads_one_tail),
    CASE(lost_points_to_kept),
    CASE(hash_table_without_its_chains),
    CASE(keep_by_interior_pointers),
    CASE(interior_pointer_in_lost_block),
    CASE(one_past_the_end),
    CASE(disguised_pointers),
    CASE(keep_behind_a_length),
    CASE(keep_behind_a_string_header),
};

MAIN(cases)
