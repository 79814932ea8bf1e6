/* Where each version of CPython keeps what we read. Members are offsets in bytes, and 0 where a
 * version has no such thing. testsuite/programs/scripts/python_layout.c holds each row against that
 * version's headers, and prints the row for a new one. */
#pragma once

#include <stdint.h>

struct python_layout {
    uint16_t minor, is_free_threaded;
    struct {
        uint16_t type, size, bytes;
    } object;
    struct {
        uint16_t instance_size, destructor;
    } type;
    struct {
        uint16_t run;   /* of the loop, if that has the frame */
        uint16_t frame; /* in the run or in the state */
    } state;
    struct {
        uint16_t previous, code, position, owner, is_entry, copy;
    } frame;
    struct {
        uint16_t instance_size; /* tells a build with other objects, such as one that traces them */
        uint16_t file, name, first_line, lines;
        uint16_t instructions, first_traceable;
        uint16_t copies; /* of the instructions, one for each thread */
    } code;
};

/* The same in all versions that have them. */
enum { PYTHON_GENERATORS_FRAME = 1, PYTHON_FIRST_SHIM_OWNER = 3, PYTHON_POINTER_TAGS = 3 };

// clang-format off
static const struct python_layout python_layouts[] = {
    {9, 0, {8, 16, 32}, {32, 48}, {0, 24}, {24, 32, 104, 0, 0, 0}, {176, 104, 112, 40, 120, 0, 0, 0}},
    {10, 0, {8, 16, 32}, {32, 48}, {0, 24}, {24, 32, 96, 0, 0, 0}, {176, 104, 112, 40, 120, 0, 0, 0}},
    {11, 0, {8, 16, 32}, {32, 48}, {56, 8}, {48, 32, 56, 69, 68, 0}, {184, 112, 128, 72, 136, 184, 168, 0}},
    {12, 0, {8, 16, 32}, {32, 48}, {56, 0}, {8, 0, 56, 70, 0, 0}, {192, 112, 128, 68, 136, 192, 176, 0}},
    {13, 0, {8, 16, 32}, {32, 48}, {0, 72}, {8, 0, 56, 70, 0, 0}, {200, 112, 128, 68, 136, 200, 184, 0}},
    {14, 0, {8, 16, 32}, {32, 48}, {0, 72}, {8, 0, 56, 74, 0, 0}, {208, 112, 128, 68, 136, 208, 192, 0}},
    {15, 0, {8, 16, 32}, {32, 48}, {0, 72}, {8, 0, 56, 74, 0, 0}, {208, 112, 128, 68, 136, 208, 192, 0}},
    {13, 1, {24, 32, 48}, {48, 64}, {0, 72}, {8, 0, 56, 70, 0, 0}, {216, 128, 144, 84, 152, 216, 200, 0}},
    {14, 1, {24, 32, 48}, {48, 64}, {0, 72}, {8, 0, 56, 78, 0, 72}, {232, 128, 144, 84, 152, 232, 208, 224}},
    {15, 1, {24, 32, 48}, {48, 64}, {0, 72}, {8, 0, 56, 78, 0, 72}, {232, 128, 144, 84, 152, 232, 208, 224}},
};
// clang-format on
