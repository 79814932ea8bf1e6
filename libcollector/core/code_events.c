#include "libcollector/core/code_events.h"

#include "libcollector/core/events.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/process.h"
#include "libcollector/unwind/rules.h"

#include <heapledger/heapledger.h>
#include <string.h>

enum { LONGEST_TEXT = 2048, LINES_PER_EVENT = 1024, PUBLISHED_SLOTS = 509 };

static void add_text(struct exp_text *text, const char *start, const char *value)
{
    exp_text_add(text, start);
    exp_xml_escaped(text, value, strnlen(value, LONGEST_TEXT));
    exp_text_add(text, "\"");
}

static struct exp_text begin(const char *kind, uintptr_t address, uint64_t time)
{
    struct exp_text text = events_text();
    exp_xml_event(&text, kind, time);
    exp_xml_hex(&text, "vaddr", address);
    return text;
}

static void end(struct exp_text *text)
{
    exp_xml_end(text);
    events_write_map(text);
}

static struct exp_text begin_code(const char *kind, uintptr_t address, size_t size,
                                  const char *name, uint64_t time)
{
    struct exp_text text = begin(kind, address, time);
    exp_xml_number(&text, "size", size);
    add_text(&text, " name=\"", name);
    return text;
}

void code_events_perf_line(uintptr_t address, size_t size, const char *name, uint64_t time)
{
    struct exp_text text = begin_code("perf_line", address, size, name, time);
    end(&text);
}

bool code_events_check_frame(uintptr_t frame)
{
    static struct {
        uintptr_t frame;
        uint32_t generation, code_epoch;
    } published[PUBLISHED_SLOTS];
    if (!rule_is_missing(frame + 1))
        return false;
    /* Code outside every object needs no event to say so. */
    struct dl_find_object object;
    __auto_type slot = &published[frame % PUBLISHED_SLOTS];
    if ((slot->frame != frame || slot->generation != process.generation ||
         slot->code_epoch != code_epoch.number) &&
        _dl_find_object((void *)frame, &object) == 0) {
        slot->frame = frame;
        slot->code_epoch = code_epoch.number;
        slot->generation = process.generation;
        struct exp_text text = begin("no_table", frame, process_elapsed());
        end(&text);
    }
    return true;
}

static void write_lines(uintptr_t address, const heapledger_line *lines, int count, uint64_t time)
{
    struct exp_text text = begin("code_lines", address, time);
    exp_text_add(&text, " lines=\"");
    for (int i = 0; i < count; i++) {
        exp_text_add(&text, i ? " " : "");
        exp_text_add_number(&text, lines[i].offset, 10, 1);
        exp_text_add(&text, ":");
        exp_text_add_number(&text, lines[i].lineno, 10, 1);
    }
    exp_text_add(&text, "\"");
    end(&text);
}

void collector_func_load(const char *name, const char *alias, const char *file, void *address,
                         int size, int line_count, const heapledger_line *lines)
{
    name = name ? name : alias;
    if (process_ensure_started() != PROCESS_RECORDING || !name || size <= 0)
        return;
    uint64_t mask = process_lock(), time = process_elapsed();
    struct exp_text text = begin_code("code", (uintptr_t)address, (size_t)size, name, time);
    if (file && *file)
        add_text(&text, " file=\"", file);
    end(&text);
    for (int left = lines ? line_count : 0; left > 0; left -= LINES_PER_EVENT)
        write_lines((uintptr_t)address, lines + (line_count - left),
                    left < LINES_PER_EVENT ? left : LINES_PER_EVENT, time);
    process_unlock(mask);
}

void collector_func_unload(void *address)
{
    if (process_ensure_started() != PROCESS_RECORDING)
        return;
    uint64_t mask = process_lock();
    struct exp_text text = begin("code_gone", (uintptr_t)address, process_elapsed());
    end(&text);
    process_unlock(mask);
}
