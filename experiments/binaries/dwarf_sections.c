#include "experiments/binaries/dwarf_sections.h"

#include "experiments/base/prefix.h"

#include <string.h>

static const char *const stems[SYM_SECTION_COUNT] = {
    [SYM_INFO] = "info",         [SYM_ABBREV] = "abbrev",
    [SYM_STR] = "str",           [SYM_STR_OFFSETS] = "str_offsets",
    [SYM_LINE] = "line",         [SYM_LINE_STR] = "line_str",
    [SYM_ARANGES] = "aranges",   [SYM_ADDR] = "addr",
    [SYM_CU_INDEX] = "cu_index", [SYM_RANGES] = "ranges",
    [SYM_RNGLISTS] = "rnglists",
};

int sym_section_id(const char *name, bool split)
{
    if (!name)
        return -1;
    const char *stem = after_prefix(name, ".debug_");
    if (!stem)
        stem = after_prefix(name, ".zdebug_");
    for (int id = 0; stem && id < SYM_SECTION_COUNT; id++) {
        const char *suffix = after_prefix(stem, stems[id]);
        if (suffix && strcmp(suffix, split && id != SYM_CU_INDEX ? ".dwo" : "") == 0)
            return id;
    }
    return -1;
}
