#include "libcollector/unwind/outer_frames.h"

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(clock.h)

#include <string.h>

/* No processor calls a function, and makes its frame, in less. */
enum { LEAST_TICKS_PER_CALL = 2 };
/* A walk leaves one each time its length has doubled, and thinning keeps at most two of those. */
enum { MAX_NEW_MILESTONES = 32, MAX_MILESTONES = 128 };

struct milestone {
    uintptr_t sp;
    uint64_t frame;
    size_t level; /* how many callers it has; for a new one, how many callees */
};

struct outer_frame {
    uint64_t frame;
    uintptr_t slot, word; /* of its return address */
};

struct outer_memory {
    struct milestone milestones[MAX_MILESTONES]; /* the outermost first */
    struct milestone new_ones[MAX_NEW_MILESTONES];
    struct outer_frame frames[]; /* `share` of them, and then the ring */
};

size_t outer_frames_memory_size(size_t depth)
{
    return sizeof(struct outer_memory) +
           outer_frames_share(depth) * (sizeof(struct outer_frame) + sizeof(uintptr_t));
}

void outer_frames_init(struct outer_frames *outer, void *memory, size_t depth)
{
    *outer = (struct outer_frames){.memory = memory, .share = outer_frames_share(depth)};
}

uintptr_t *outer_frames_ring(struct outer_frames *outer)
{
    return (uintptr_t *)(outer->memory->frames + outer->share);
}

void outer_frames_begin_walk(struct outer_frames *outer)
{
    outer->elapsed = outer->milestone_count ? arch_ticks() - outer->ticks : UINT64_MAX;
    outer->new_count = outer->next_distance = 0;
}

static bool are_in_place(const struct outer_frames *outer, struct stack_memory *stack)
{
    const struct outer_frame *frames = outer->memory->frames;
    for (size_t i = 0; i < outer->share; i++) {
        uintptr_t word;
        if (!stack_memory_read(stack, frames[i].slot, &word) || word != frames[i].word)
            return false;
    }
    return true;
}

bool outer_frames_consider(struct outer_frames *outer, struct stack_memory *stack, uintptr_t sp,
                           uint64_t frame, size_t distance)
{
    struct outer_memory *memory = outer->memory;
    if (distance >= outer->next_distance && outer->new_count < MAX_NEW_MILESTONES) {
        memory->new_ones[outer->new_count++] = (struct milestone){sp, frame, distance};
        outer->next_distance = 2 * distance;
    }
    for (; outer->milestone_count; outer->milestone_count--) {
        const struct milestone *nearest = &memory->milestones[outer->milestone_count - 1];
        outer->next_sp = nearest->sp;
        if (nearest->sp > sp)
            return false;
        if (nearest->sp == sp && nearest->frame == frame &&
            nearest->level > outer->share + outer->elapsed / LEAST_TICKS_PER_CALL &&
            are_in_place(outer, stack))
            return true;
    }
    outer->next_sp = UINTPTR_MAX;
    return false;
}

/* Milestones may lie as far apart as they are from the innermost frame, whose level is `top`. */
static void thin_out(struct outer_frames *outer, size_t top)
{
    struct milestone *milestones = outer->memory->milestones;
    size_t count = outer->milestone_count, kept = count - 1;
    for (size_t i = kept; i-- > 0;)
        if (i == 0 ||
            milestones[kept].level - milestones[i - 1].level > top - milestones[kept].level)
            milestones[--kept] = milestones[i];
    outer->milestone_count = count - kept;
    memmove(milestones, milestones + kept, outer->milestone_count * sizeof *milestones);
}

static void end_walk(struct outer_frames *outer, size_t top)
{
    struct outer_memory *memory = outer->memory;
    while (outer->new_count && outer->milestone_count < MAX_MILESTONES) {
        struct milestone fresh = memory->new_ones[--outer->new_count];
        fresh.level = top - fresh.level;
        size_t count = outer->milestone_count;
        if (count == 0 || memory->milestones[count - 1].level < fresh.level)
            memory->milestones[outer->milestone_count++] = fresh;
    }
    thin_out(outer, top);
    outer->ticks = arch_ticks();
}

bool outer_frames_recall(struct outer_frames *outer, size_t distance, uint64_t *frames)
{
    for (size_t i = 0; i < outer->share; i++)
        frames[i] = outer->memory->frames[i].frame;
    end_walk(outer, outer->memory->milestones[outer->milestone_count - 1].level + distance);
    return outer->has_failed;
}

void outer_frames_remember(struct outer_frames *outer, struct stack_memory *stack, size_t count,
                           const uint64_t *frames, size_t first, bool has_failed)
{
    outer->milestone_count = 0;
    /* The ring has not come round, and so short a stack is quickly walked again. */
    if (count <= outer->memory->new_ones[0].level + outer->share)
        return;
    const uintptr_t *ring = outer_frames_ring(outer);
    for (size_t i = 0; i < outer->share; i++) {
        struct outer_frame *frame = &outer->memory->frames[i];
        *frame = (struct outer_frame){frames[i], ring[first] - sizeof(uintptr_t), 0};
        if (!stack_memory_read(stack, frame->slot, &frame->word))
            return;
        first = first + 1 < outer->share ? first + 1 : 0;
    }
    outer->has_failed = has_failed;
    end_walk(outer, count - 1);
}
