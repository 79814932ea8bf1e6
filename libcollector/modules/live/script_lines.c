#include "libcollector/modules/live/script_lines.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/xml.h"

enum { MEMO_SIZE = 4096 };

struct script_memo {
    uint64_t places[MEMO_SIZE]; /* a stack in the high half, its place in the low */
    char name[EXP_PATH_SIZE];
    uint64_t frames[];
};

static uint32_t find_place(struct script_memo *memo, uint32_t stack)
{
    size_t count = HOST->stack_frames(stack, memo->frames, statistics.frame_capacity);
    for (size_t i = 0; i < count; i++) {
        const char *function, *file;
        uint32_t line;
        if (!HOST->describe_frame(memo->frames[i], &function, &file, &line) || !file || !line)
            continue;
        struct exp_text name = exp_text_in(memo->name, sizeof memo->name);
        exp_text_add(&name, file);
        exp_text_add(&name, ":");
        exp_text_add_number(&name, line, 10, 1);
        uint64_t frame = HOST->name_frame(name.data, "script", file, line);
        return frame ? (uint32_t)HOST->intern_stack(&frame, 1) : stack;
    }
    return stack;
}

uint32_t script_line_of(struct account *account, uint32_t stack)
{
    struct script_memo *memo = account->script_memo;
    if (!memo)
        memo = account->script_memo =
            HOST->map_memory(sizeof *memo + statistics.frame_capacity * sizeof *memo->frames);
    if (!memo)
        return stack;
    uint64_t *known = &memo->places[stack % MEMO_SIZE];
    if (*known >> 32 != stack)
        *known = (uint64_t)stack << 32 | find_place(memo, stack);
    return (uint32_t)*known;
}
