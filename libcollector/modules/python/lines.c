#include "libcollector/modules/python/lines.h"

#include "libcollector/modules/python/interpreter.h"

struct table {
    const uint8_t *next, *end;
    int64_t line; /* a program can give its code any table */
};

enum { NO_LINE = 0 };

/* 3.9: pairs of a step in bytes and the change of line after it. */
static int64_t line_by_steps(struct table table, intptr_t offset)
{
    for (; table.end - table.next >= 2 && (offset -= table.next[0]) >= 0; table.next += 2)
        table.line += (int8_t)table.next[1];
    return table.line;
}

/* 3.10: pairs of a range's length in bytes and the change of line before it. */
static int64_t line_by_ranges(struct table table, intptr_t offset)
{
    for (; table.end - table.next >= 2; table.next += 2) {
        int8_t change = (int8_t)table.next[1];
        table.line += change == INT8_MIN ? 0 : change;
        if ((offset -= table.next[0]) < 0)
            return change == INT8_MIN ? NO_LINE : table.line;
    }
    return NO_LINE;
}

/* Six bits a byte, the lowest first. The very lowest is the sign. */
static int signed_number(const uint8_t *next, const uint8_t *end)
{
    uint32_t value = 0;
    for (unsigned shift = 0; next < end && shift < 32; shift += 6, next++) {
        value |= (uint32_t)(*next & 0x3f) << shift;
        if (!(*next & 0x40))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* From 3.11: an entry starts at each byte with the top bit, which also has its form and its count
 * of two-byte instructions. */
static int64_t line_by_locations(struct table table, intptr_t offset)
{
    enum { FIRST_SMALL_STEP = 10, FIRST_WITH_NUMBER = 13, NOWHERE = 15 };
    while (table.next < table.end) {
        int head = *table.next++, form = head >> 3 & 15;
        if (!(head & 0x80))
            continue;
        if (form >= FIRST_SMALL_STEP && form != NOWHERE)
            table.line += form >= FIRST_WITH_NUMBER ? signed_number(table.next, table.end)
                                                    : form - FIRST_SMALL_STEP;
        if ((offset -= 2 * (intptr_t)((head & 7) + 1)) < 0)
            return form == NOWHERE ? NO_LINE : table.line;
    }
    return NO_LINE;
}

uint32_t python_line_at(const void *code, intptr_t offset)
{
    const void *bytes = PYTHON_FIELD(void *, code, code.lines);
    const uint8_t *start = &PYTHON_FIELD(uint8_t, bytes, object.bytes);
    struct table table = {start, start + PYTHON_FIELD(ssize_t, bytes, object.size),
                          PYTHON_FIELD(int, code, code.first_line)};
    int64_t line = offset < 0                  ? NO_LINE
                   : python.layout.minor == 9  ? line_by_steps(table, offset)
                   : python.layout.minor == 10 ? line_by_ranges(table, offset)
                                               : line_by_locations(table, offset);
    return (uint32_t)(line > 0 && line <= INT32_MAX ? line : table.line);
}
