#include "analyzer/mtrace/native_stream.h"

static void put_narrow(struct native_stream *stream, struct mtrace_entry *entry)
{
    entry->widths = mtrace_least_widths(entry);
    mtrace_output_entry(stream->output, entry);
}

void native_stream_put(struct native_stream *stream, struct mtrace_entry *entry)
{
    uint64_t gap = stream->now > stream->written ? stream->now - stream->written : 0;
    stream->written += gap;
    if (gap > MTRACE_MAX_DT) {
        struct mtrace_entry jump = {.tag = MTRACE_TIME_INC};
        jump.field[MTRACE_SECS] = (uint32_t)(gap / MTRACE_MICROSECONDS);
        jump.field[MTRACE_USECS] = gap % MTRACE_MICROSECONDS;
        put_narrow(stream, &jump);
        gap = 0;
    }
    entry->field[MTRACE_DT] = gap;
    put_narrow(stream, entry);
}
