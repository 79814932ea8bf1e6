#include "libcollector/collect/scan/thread_regions.h"

#include "experiments/base/memory.h"

#include ARCH_HEADER(threads.h)

/* glibc's lists follow each other. The second has the first thread, and the program's stacks. */
enum { LIST_USED, LIST_GIVEN, LIST_CACHED, LIST_COUNT };
enum { LIST_HEAD_SIZE = 2 * sizeof(uint64_t), MOST_THREADS = 1 << 20 };

struct painter {
    const struct hold *hold;
    struct range_set *canvas;
    struct exp_scan_layout *layout;
    struct id_map done; /* control blocks */
};

/* A thread that is on another stack for now may come back to any part of this one. */
static void paint_stack(struct painter *painter, uint64_t start, uint64_t end,
                        const struct held_thread *thread)
{
    bool is_on_it = thread->stack_start + ARCH_RED_ZONE - start < end - start;
    paint(painter->canvas, start, end, EXP_ROLE_STACK, thread->own_id, true);
    if (is_on_it)
        paint(painter->canvas, start, thread->stack_start & -sizeof(uint64_t), EXP_ROLE_STACK,
              thread->own_id, false);
}

static const struct held_thread *thread_within(const struct hold *hold, uint64_t start,
                                               uint64_t end)
{
    for (const struct held_thread *thread = hold->threads; thread < hold->threads + hold->count;
         thread++)
        if (thread->state != THREAD_GONE && thread->stack_start - start < end - start)
            return thread;
    return NULL;
}

/* A thread that has ended and is not yet joined keeps its result. One that libc has put by keeps
 * only the table that libc will use again. */
static void paint_thread(struct painter *painter, uint64_t control,
                         const struct held_thread *thread, bool is_cached)
{
    const struct scan_subject *subject = painter->hold->subject;
    const struct exp_scan_request *request = &subject->request;
    uint64_t words[ARCH_CONTROL_WORDS] = {0};
    subject_read(subject, control, words, sizeof words);
    if (id_map_get(&painter->done, control) || words[ARCH_CONTROL_SELF] != control)
        return;
    id_map_put(&painter->done, control, true);
    uint64_t stack = arch_stack_block_start(words, control), end = control + request->control_size;
    uint64_t local = request->local_size
                         ? arch_local_start(control, request->control_size, request->local_size)
                         : control;
    thread = thread || !stack ? thread : thread_within(painter->hold, stack, local);
    if (stack && thread)
        paint_stack(painter, stack, local, thread);
    else if (stack)
        paint(painter->canvas, stack, local, EXP_ROLE_STACK, 0, false);
    is_cached &= !thread;
    paint(painter->canvas, local, end, EXP_ROLE_THREAD_LOCAL, thread ? thread->own_id : 0,
          !is_cached);
    if (is_cached)
        exp_scan_add_loose(painter->layout, words[ARCH_CONTROL_TABLE] - ARCH_TABLE_HEAD_SIZE,
                           EXP_ROLE_CACHED_THREAD, 0);
}

static void paint_listed(struct painter *painter, size_t list)
{
    const struct scan_subject *subject = painter->hold->subject;
    uint64_t head = subject->request.stack_lists + list * LIST_HEAD_SIZE;
    uint64_t link = subject_word(subject, head);
    for (size_t count = 0; link && link != head && count < MOST_THREADS; count++) {
        paint_thread(painter, link - subject->request.link_offset, NULL, list == LIST_CACHED);
        link = subject_word(subject, link);
    }
}

void thread_regions_paint(const struct hold *hold, struct range first_stack,
                          struct range_set *canvas, struct exp_scan_layout *layout)
{
    struct painter painter = {hold, canvas, layout, {0}};
    uint64_t end = first_stack.start + first_stack.size;
    /* Before the others, which the program may have placed on it. */
    const struct held_thread *first = &hold->threads[0];
    if (first->state != THREAD_GONE)
        paint_stack(&painter, first_stack.start, end, first);
    else
        paint(canvas, first_stack.start, end, EXP_ROLE_STACK, 0, true);
    for (const struct held_thread *thread = first; thread < first + hold->count; thread++) {
        if (thread->state == THREAD_GONE)
            continue;
        for (size_t i = 0; i < thread->register_count; i++)
            exp_scan_add_loose(layout, thread->registers[i], EXP_ROLE_REGISTER, thread->own_id);
        if (thread->thread_pointer)
            paint_thread(&painter, thread->thread_pointer, thread, false);
    }
    const struct exp_scan_request *request = &hold->subject->request;
    for (size_t list = 0; request->stack_lists && request->local_size && list < LIST_COUNT; list++)
        paint_listed(&painter, list);
    id_map_clear(&painter.done);
}
