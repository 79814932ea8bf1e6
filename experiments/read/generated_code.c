#include "experiments/read/generated_code.h"

#include "experiments/base/string_set.h"
#include "experiments/format/layout.h"

#include <stdlib.h>
#include <sys/param.h>

/* Code is listed under each cell that it touches. Cells come in sizes, and code goes into the
 * smallest of which it touches at most two. */
enum { SMALLEST_CELL_BITS = 9, CELL_STEP_BITS = 3, CELL_SIZES = 13 };

struct cell {
    size_t *codes; /* their indexes, rising */
    size_t count;
};

struct memo {
    uint64_t time, file_offset;
    struct exp_code_answer answer;
};

struct exp_generated_code {
    char *path;
    uint64_t run_time, file_offset, version;
    bool was_read;
    struct exp_code **codes; /* in order of time */
    size_t code_count;
    struct cell *cells;
    size_t cell_count;
    struct memo *memos;
    size_t memo_count;
    struct id_map cell_numbers[CELL_SIZES]; /* address >> bits -> 1 + its cell */
    struct id_map memo_numbers;             /* address -> 1 + its memo */
    struct id_map latest;                   /* address -> 1 + the latest code that starts there */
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
    for (uint64_t key = code->address >> cell_bits(size); key <= last; key++) {
        uint64_t number = id_map_get(&table->cell_numbers[size], key);
        if (!number) {
            (void)MEM_APPEND(table->cells, table->cell_count);
            id_map_put(&table->cell_numbers[size], key, number = table->cell_count);
        }
        struct cell *cell = &table->cells[number - 1];
        *MEM_APPEND(cell->codes, cell->count) = index;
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
        id_map_clear(&table->cell_numbers[size]);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].codes);
    id_map_clear(&table->memo_numbers);
    id_map_clear(&table->latest);
    string_set_clear(&table->texts);
    free(table->codes);
    free(table->cells);
    free(table->memos);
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
    size_t after, rival; /* the first that was named later, and another name of that same time */
};

static bool covers(const struct exp_code *code, uint64_t address)
{
    return address - code->address < code->size;
}

static void take_later(struct exp_code *const *codes, struct neighbours *found, size_t number)
{
    size_t first = found->after && found->after < number ? found->after : number;
    size_t other = first == number ? found->after : number;
    if (other && codes[other - 1]->from != codes[first - 1]->from)
        found->rival = first == number ? 0 : found->rival;
    else if (other && codes[other - 1]->name != codes[first - 1]->name)
        found->rival = other;
    found->after = first;
}

static void search_cell(struct exp_code *const *codes, const struct cell *cell, uint64_t address,
                        uint64_t time, struct neighbours *found)
{
    size_t later = 0;
    for (size_t end = cell->count; later < end;) {
        size_t middle = later + (end - later) / 2;
        if (codes[cell->codes[middle]]->from <= time)
            later = middle + 1;
        else
            end = middle;
    }
    for (size_t at = later; at-- > 0 && cell->codes[at] >= found->before;)
        if (covers(codes[cell->codes[at]], address))
            found->before = cell->codes[at] + 1;
    for (size_t at = later; at < cell->count; at++) {
        const struct exp_code *code = codes[cell->codes[at]];
        if (found->after && code->from > codes[found->after - 1]->from)
            break;
        if (covers(code, address))
            take_later(codes, found, cell->codes[at] + 1);
    }
}

static struct exp_code_answer search(const struct exp_generated_code *table, uint64_t address,
                                     uint64_t time)
{
    struct neighbours found = {0};
    for (unsigned size = 0; size < CELL_SIZES; size++) {
        uint64_t cell = id_map_get(&table->cell_numbers[size], address >> cell_bits(size));
        if (cell)
            search_cell(table->codes, &table->cells[cell - 1], address, time, &found);
    }
    const struct exp_code *before = found.before ? table->codes[found.before - 1] : NULL;
    const struct exp_code *after = found.after ? table->codes[found.after - 1] : NULL;
    struct exp_code_answer answer = {.valid_until = after ? after->from - 1 : UINT64_MAX};
    if (before && before->until >= time) {
        answer.code = before;
        answer.valid_until = MIN(answer.valid_until, before->until);
    } else if (after && after->is_from_perf_map) {
        answer.code = after;
        answer.is_late = true;
        answer.rival = found.rival ? table->codes[found.rival - 1] : NULL;
    }
    return answer;
}

/* Answers are kept, since a search passes over all the other code that a cell has held. */
struct exp_code_answer exp_generated_code_find(struct exp_generated_code *table, uint64_t address,
                                               uint64_t time)
{
    if (!table->code_count)
        return search(table, address, time);
    uint64_t number = id_map_get(&table->memo_numbers, address);
    if (!number) {
        MEM_APPEND(table->memos, table->memo_count)->time = UINT64_MAX;
        id_map_put(&table->memo_numbers, address, number = table->memo_count);
    }
    struct memo *memo = &table->memos[number - 1];
    if (time < memo->time || time > memo->answer.valid_until ||
        memo->file_offset != table->file_offset)
        *memo = (struct memo){time, table->file_offset, search(table, address, time)};
    return memo->answer;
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
