#include "analyzer/views/stack_text.h"

#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/caveats.h"
#include "analyzer/symbols/function_name.h"

#include <stdlib.h>

void stack_print(const struct report *report, uint32_t stack, bool is_first)
{
    FILE *file = report->output->file;
    struct frame_walk walk = outline_walk(&report->found->outline, stack);
    bool in_script = report->asked->frame_limit && stack_has_script(walk.tree, walk.stack);
    struct source_frame frame;
    for (uint64_t shown = 0; frame_walk_next(&walk, &frame);) {
        if (in_script && frame_is_native(&frame))
            continue;
        if (!shown && is_first)
            note_if_nameless(report->found->model, &frame);
        if (shown++ == report->asked->frame_limit && report->asked->frame_limit) {
            fputs("      ... (--frames 0 shows all)\n", file);
            return;
        }
        char *name = function_name_short(frame.label), *location = frame_location(&frame, true);
        fputs("      ", file);
        text_print(file, name);
        fputs(*location ? "  " : "", file);
        text_print(file, location);
        fputs(frame.caller_is_guessed && frame_is_native(&frame) ? " (caller guessed)" : "", file);
        fputs(frame.inlined ? " (inlined)\n" : "\n", file);
        free(name);
        free(location);
        if (report->asked->frame_limit && frame_is_main(&frame))
            return;
    }
}
