/* The sections of DWARF that names and lines come from. The archive keeps no others. */
#pragma once

#include <stdbool.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* Beyond what deflate can reach, and far beyond what DWARF does. More counts as damage. */
enum { SYM_MAX_COMPRESSION_RATIO = 2048 };

enum sym_section_id {
    SYM_INFO,
    SYM_ABBREV,
    SYM_STR,
    SYM_STR_OFFSETS,
    SYM_LINE,
    SYM_LINE_STR,
    SYM_ARANGES,
    SYM_ADDR,
    SYM_CU_INDEX,
    SYM_RANGES,
    SYM_RNGLISTS,
    SYM_SECTION_COUNT
};

/* Which of them `.debug_STEM` or `.zdebug_STEM` is, or -1. With `split`, `.dwo` must follow.
 * `name` may be NULL. */
int sym_section_id(const char *name, bool split);
