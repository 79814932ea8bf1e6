#include "experiments/read/generated_code.h"

#include "experiments/base/string_set.h"
#include "experiments/format/layout.h"

#include <stdlib.h>
#include <sys/param.h>

/* Code is listed under each cell that it touches. Cells come in sizes, and code goes into the
 * smallest of which it touches at most two. */
enum { SMALLEST_CELL_BITS = 9, CELL_STEP_BITS = 3, CELL_SIZES = 13 };

struct listing {
    size_t code;
    size_t previous; /* 1 + the index of the cell's listing before it, or 0 */
};

struct exp_generated_code {
    char *path;
    uint64_t run_time, file_offset, version;
    bool was_read;
    struct exp_code **codes; /* in order of time */
    size_t code_count;
    struct listing *listings;
    size_t listing_count;
    struct id_map cells[CELL_SIZES]; /* address >> bits -> 1 + its latest listing */
    struct id_map latest;            /* address -> 1 + the latest code that starts there */
    struct string_set texts;
};

static unsigned cell_bits(unsigned size)
{
    return SMALLEST_CELL_BITS + size * CELL_STEP_BITS;
}

static void list_code(struct exp_generated_code *table, size_t index)
{
    const struct exp_code *code = table->codes[index];
    unsigned size = 0;
    while (code->size >> cell_bits(size))
        size++;
    uint64_t last = (code->address + code->size - 1) >> cell_bits(size);
    for (uint64_t cell = code->address >> cell_bits(size); cell <= last; cell++) {
        *MEM_APPEND(table->listings, table->listing_count) =
            (struct listing){index, id_map_get(&table->cells[size], cell)};
        id_map_put(&table->cells[size], cell, table->listing_count);
    }
}

static void add_code(struct exp_generated_code *table, const struct exp_element *event,
                     uint64_t address, uint64_t time)
{
    uint64_t size = exp_attribute_number(event, "size", 0);
    if (!size || size >> cell_bits(CELL_SIZES - 1) || size > UINT64_MAX - address ||
        !exp_attribute(event, "name"))
        return;
    struct exp_code *code = mem_zeroed(1, sizeof *code);
    *code = (struct exp_code){
        .address = address,
        .size = size,
        .from = time,
        .until = UINT64_MAX,
        .name = string_set_intern(&table->texts, exp_attribute(event, "name")),
        .file = string_set_intern(&table->texts, exp_attribute(event, "file")),
        .is_from_perf_map = exp_attribute_is(event, "kind", "perf_line"),
    };
    *MEM_APPEND(table->codes, table->code_count) = code;
    id_map_put(&table->latest, address, table->code_count);
    list_code(table, table->code_count - 1);
}

static void add_lines(struct exp_code *code, const char *text)
{
    for (char *end; text; text = *end == ' ' ? end + 1 : NULL) {
        uint32_t offset = (uint32_t)strtoul(text, &end, 10);
        if (*end != ':')
            return;
        uint32_t line = (uint32_t)strtoul(end + 1, &end, 10);
        *MEM_APPEND(code->lines, code->line_count) = (struct exp_code_line){offset, line};
    }
}

bool exp_names_code(const struct exp_element *element)
{
    return exp_attribute_is(element, "kind", "code") ||
           exp_attribute_is(element, "kind", "perf_line");
}

static void take_element(void *context, struct exp_element *event)
{
    struct exp_generated_code *table = context;
    uint64_t address = exp_attribute_number(event, "vaddr", 0);
    uint64_t time = table->run_time + exp_attribute_time(event, "tstamp");
    uint64_t latest = id_map_get(&table->latest, address);
    if (exp_names_code(event))
        add_code(table, event, address, time);
    else if (latest && exp_attribute_is(event, "kind", "code_lines"))
        add_lines(table->codes[latest - 1], exp_attribute(event, "lines"));
    else if (latest && exp_attribute_is(event, "kind", "code_gone"))
        table->codes[latest - 1]->until = MIN(table->codes[latest - 1]->until, time);
    free(event);
}

struct exp_generated_code *exp_generated_code_create(const char *directory, uint64_t run_time)
{
    struct exp_generated_code *table = mem_zeroed(1, sizeof *table);
    table->path = mem_format("%s/" EXP_MAP_FILE, directory);
    table->run_time = run_time;
    return table;
}

void exp_generated_code_destroy(struct exp_generated_code *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->code_count; i++) {
        free(table->codes[i]->lines);
        free(table->codes[i]);
    }
    for (unsigned size = 0; size < CELL_SIZES; size++)
        id_map_clear(&table->cells[size]);
    id_map_clear(&table->latest);
    string_set_clear(&table->texts);
    free(table->codes);
    free(table->listings);
    free(table->path);
    free(table);
}

void exp_generated_code_refresh(struct exp_generated_code *table, uint64_t version)
{
    struct exp_error error;
    if (!table->was_read || table->version != version)
        exp_xml_read(table->path, &table->file_offset, take_element, table, &error);
    table->was_read = true;
    table->version = version;
}

/* Of the code that covers an address, each as 1 + its index, or 0. */
struct neighbours {
    size_t before;       /* the last that was named by the time */
    size_t after, rival; /* the first that was named later, and the next of another name */
};

static void consider(const struct exp_generated_code *table, struct neighbours *found,
                     size_t number, uint64_t time)
{
    const struct exp_code *code = table->codes[number - 1];
    bool differs = found->after && table->codes[found->after - 1]->name != code->name;
    if (code->from <= time) {
        found->before = MAX(found->before, number);
    } else if (!found->after || number < found->after) {
        found->rival = differs ? found->after : found->rival;
        found->after = number;
    } else if (differs && (!found->rival || number < found->rival)) {
        found->rival = number;
    }
}

static struct neighbours find_neighbours(const struct exp_generated_code *table, uint64_t address,
                                         uint64_t time)
{
    struct neighbours found = {0};
    for (unsigned size = 0; size < CELL_SIZES; size++) {
        size_t at = id_map_get(&table->cells[size], address >> cell_bits(size));
        for (; at && table->listings[at - 1].code >= found.before;
             at = table->listings[at - 1].previous) {
            const struct exp_code *code = table->codes[table->listings[at - 1].code];
            if (address - code->address < code->size)
                consider(table, &found, table->listings[at - 1].code + 1, time);
        }
    }
    return found;
}

struct exp_code_answer exp_generated_code_find(const struct exp_generated_code *table,
                                               uint64_t address, uint64_t time)
{
    struct neighbours found = find_neighbours(table, address, time);
    const struct exp_code *before = found.before ? table->codes[found.before - 1] : NULL;
    const struct exp_code *after = found.after ? table->codes[found.after - 1] : NULL;
    const struct exp_code *rival = found.rival ? table->codes[found.rival - 1] : NULL;
    struct exp_code_answer answer = {.valid_until = after ? after->from - 1 : UINT64_MAX};
    if (before && before->until >= time) {
        answer.code = before;
        answer.valid_until = MIN(answer.valid_until, before->until);
    } else if (after && after->is_from_perf_map) {
        answer.code = after;
        answer.is_late = true;
        answer.rival = rival && rival->from == after->from ? rival : NULL;
    }
    return answer;
}

uint32_t exp_code_line_at(const struct exp_code *code, uint64_t address)
{
    const struct exp_code_line *best = NULL;
    for (size_t i = 0; i < code->line_count; i++)
        if (code->lines[i].offset <= address - code->address &&
            (!best || code->lines[i].offset >= best->offset))
            best = &code->lines[i];
    return best ? best->line : 0;
}
