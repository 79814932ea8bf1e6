/* A patched entry. A jump takes the place of a function's first instructions, and leads to a cell
 * within its reach. The cell passes the call to a hook, and holds those instructions, moved and
 * followed by a jump back, as the way to the real function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { ARCH_JUMP_SIZE = 5, ARCH_FETCH_SIZE = 16 };
enum { ARCH_CELL_SIZE = 96, ARCH_CELL_CODE = 32 };
#define ARCH_JUMP_REACH (UINT64_C(1) << 30)

/* One instruction of the moved code. */
struct arch_step {
    uint8_t from, to;    /* its offsets in the function's replaced bytes, and in `code` */
    uint8_t distance_at; /* where it holds a 32-bit distance, counted from its end; or 0 */
    uint8_t pushed;      /* bytes that the steps before it have added to the function's stack */
    int32_t target;      /* of that distance, from the jump */
};

struct arch_patch {
    uint8_t lead;   /* from the function's start to the jump */
    uint8_t length; /* of the replaced instructions */
    uint8_t code_size, step_count;
    uint8_t replaced[20];
    uint8_t code[ARCH_CELL_SIZE - ARCH_CELL_CODE];
    struct arch_step steps[8];
};

static inline bool arch_put_distance(uint8_t *field, uint64_t from, uint64_t to)
{
    int32_t distance = (int32_t)(to - from);
    memcpy(field, &distance, sizeof distance);
    return from + (uint64_t)distance == to;
}

/* What is written at `address`. False if the cell is out of reach. */
static inline bool arch_make_jump(uint8_t jump[ARCH_JUMP_SIZE], uint64_t address, uint64_t cell)
{
    jump[0] = 0xe9;
    return arch_put_distance(jump + 1, address + ARCH_JUMP_SIZE, cell);
}

/* A moved call pushes its return address by hand, which a shadow stack would punish. */
static inline bool arch_patch_suits_thread(const struct arch_patch *patch)
{
    uint64_t shadow_stack = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack)); /* rdssp */
    return !shadow_stack || !patch->steps[patch->step_count - 1].pushed;
}

/* Drafts what is to lie at `cell`. It calls the hook that `*hook` holds then, which finds `tag`
 * below the stack pointer, where no register is needed for it. False if something is out of reach.
 */
static inline bool arch_fill_cell(uint8_t *draft, uint64_t cell, const struct arch_patch *patch,
                                  uint64_t address, void *const *hook, const void *tag)
{
    static const uint8_t head[] = {
        0xc7, 0x44, 0x24, 0xf0, 0, 0, 0, 0, /* movl $LOW, -16(%rsp) */
        0xc7, 0x44, 0x24, 0xf4, 0, 0, 0, 0, /* movl $HIGH, -12(%rsp) */
        0xff, 0x25, 0,    0,    0, 0,       /* jmp *HOOK(%rip) */
    };
    memcpy(draft, head, sizeof head);
    memcpy(draft + 4, &tag, 4);
    memcpy(draft + 12, (const char *)&tag + 4, 4);
    uint8_t *code = draft + ARCH_CELL_CODE, jump[ARCH_JUMP_SIZE];
    memcpy(code, patch->code, patch->code_size);
    bool fits = arch_make_jump(jump, address, cell);
    fits &= arch_put_distance(draft + sizeof head - 4, cell + sizeof head, (uintptr_t)hook);
    for (size_t i = 0; i < patch->step_count; i++) {
        const struct arch_step *step = &patch->steps[i];
        size_t end = i + 1 < patch->step_count ? step[1].to : patch->code_size;
        if (step->distance_at)
            fits &= arch_put_distance(code + step->distance_at, cell + ARCH_CELL_CODE + end,
                                      address + (uint64_t)step->target);
    }
    return fits;
}

/* Where a thread that stands inside the jump at `address` must go on; else `pc`. */
static inline uint64_t arch_moved_pc(const struct arch_patch *patch, uint64_t address,
                                     uint64_t cell, uint64_t pc)
{
    for (size_t i = 0; pc - address - 1 < ARCH_JUMP_SIZE - 1 && i < patch->step_count; i++)
        if (patch->steps[i].from == pc - address)
            return cell + ARCH_CELL_CODE + patch->steps[i].to;
    return pc;
}

/* The step in whose state the function is at this offset of its cell. */
static inline struct arch_step arch_step_at(const struct arch_patch *patch, uint64_t offset)
{
    struct arch_step step = {0};
    for (size_t i = 0; i < patch->step_count; i++)
        if (offset >= ARCH_CELL_CODE + (uint64_t)patch->steps[i].to)
            step = patch->steps[i];
    return step;
}
