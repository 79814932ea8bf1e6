/* Reads a code object's table of lines. PyCode_Addr2Line would do, but some versions lock there. */
#pragma once

#include <stdint.h>

/* Of the instruction at a byte offset; the function's first line if it has none. Hook-safe. */
uint32_t python_line_at(const void *code, intptr_t offset);
