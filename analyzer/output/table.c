#include "analyzer/output/table.h"

#include "experiments/base/memory.h"
#include "experiments/base/safe_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Text waits for this many rows to learn the widths of its columns. */
enum { ROWS_ALIGNED_TOGETHER = 4096 };
enum { LINE_WIDTH = 100 };

struct table {
    struct output *output;
    struct column *columns; /* the extras come last */
    size_t column_count, extra_count;
    struct extra {
        size_t source; /* among the values that table_extras() gets */
        uint64_t value;
    } * extras;
    bool has_extras; /* for this row */
    size_t next_column;
    struct string_list waiting_cells;
    size_t widths[];
};

void output_section(struct output *output, const char *title)
{
    if (output->format == FORMAT_JSON)
        return;
    if (output->has_section)
        fputc('\n', output->file);
    output->has_section = true;
    if (title && output->format == FORMAT_TEXT) {
        text_print(output->file, title);
        fputc('\n', output->file);
    }
}

static void print_text_row(const struct table *table, char *const *cells)
{
    FILE *file = table->output->file;
    size_t owed_spaces = 0;    /* so that no line ends in spaces */
    size_t start = 0, end = 0; /* of the column before */
    for (size_t turn = 0; turn < table->column_count; turn++) {
        size_t i = (turn + table->column_count - table->extra_count) % table->column_count;
        if (!table->columns[i].title)
            continue;
        size_t padding = table->widths[i] - text_width(cells[i]);
        bool is_remark = table->columns[i].type == COLUMN_REMARK;
        bool left_aligned = is_remark || table->columns[i].type == COLUMN_TEXT;
        if (is_remark && cells[i][0] && end + 2 + table->widths[i] > LINE_WIDTH) {
            fputc('\n', file);
            owed_spaces = start;
        }
        start = end + 2;
        end = start + table->widths[i];
        owed_spaces += 2 + (left_aligned ? 0 : padding);
        if (cells[i][0]) {
            fprintf(file, "%*s", (int)owed_spaces, "");
            text_print(file, cells[i]);
            owed_spaces = 0;
        }
        owed_spaces += left_aligned ? padding : 0;
    }
    fputc('\n', file);
}

static void print_waiting_rows(struct table *table)
{
    struct string_list *cells = &table->waiting_cells;
    for (size_t i = 0; i + table->column_count <= cells->count; i += table->column_count)
        print_text_row(table, cells->items + i);
    string_list_clear(cells);
}

static void print_csv_text(FILE *file, const char *text)
{
    /* A spreadsheet would run a cell that starts like a formula. */
    const char *first = text + strspn(text, " ");
    bool like_formula = *first && strchr("=+-@", *first);
    bool quoted = like_formula || strpbrk(text, ",\";");
    fputs(like_formula ? "\"'" : quoted ? "\"" : "", file);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        char *part = mem_substring(text, (size_t)(quote - text));
        text_print(file, part);
        fputs("\"\"", file);
        free(part);
    }
    text_print(file, text);
    fputs(quoted ? "\"" : "", file);
}

static void write_cell(struct table *table, const char *text, bool is_string)
{
    struct output *output = table->output;
    size_t column = table->next_column;
    bool ends_row = column + 1 == table->column_count;
    table->next_column = ends_row ? 0 : column + 1;

    if (output->format == FORMAT_JSON) {
        if (column == 0)
            json_begin_object(&output->json, NULL);
        (is_string ? json_string : json_literal)(&output->json, table->columns[column].key, text);
        if (ends_row)
            json_end_object(&output->json);
        return;
    }
    text = text ? text : "";
    if (output->format == FORMAT_CSV) {
        if (is_string)
            print_csv_text(output->file, text);
        else
            fputs(text, output->file);
        fputc(ends_row ? '\n' : ',', output->file);
        return;
    }
    table->widths[column] = MAX(table->widths[column], text_width(text));
    string_list_add(&table->waiting_cells, text);
    if (table->waiting_cells.count == ROWS_ALIGNED_TOGETHER * table->column_count)
        print_waiting_rows(table);
}

struct table *table_begin_with(struct output *output, const char *key, const char *title,
                               const struct column *columns, size_t column_count,
                               const struct column *extras, size_t extra_count)
{
    size_t count = column_count + extra_count;
    struct table *table = mem_zeroed(1, sizeof *table + count * sizeof *table->widths);
    table->output = output;
    table->columns = mem_zeroed(count, sizeof *columns);
    memcpy(table->columns, columns, column_count * sizeof *columns);
    for (size_t i = 0; i < extra_count; i++) {
        if (extras[i].key) {
            table->columns[column_count + table->extra_count] = extras[i];
            MEM_APPEND(table->extras, table->extra_count)->source = i;
        }
    }
    table->column_count = count = column_count + table->extra_count;
    output_section(output, title);
    if (output->format == FORMAT_JSON)
        json_begin_array(&output->json, key);
    else
        for (const struct column *column = table->columns; column < table->columns + count;
             column++)
            write_cell(table, output->format == FORMAT_CSV ? column->key : column->title, true);
    return table;
}

struct table *table_begin(struct output *output, const char *key, const char *title,
                          const struct column *columns, size_t column_count)
{
    return table_begin_with(output, key, title, columns, column_count, NULL, 0);
}

void table_set_type(struct table *table, const char *key, enum column_type type)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].key, key) == 0)
            table->columns[i].type = type;
}

void table_end(struct table *table)
{
    if (table->output->format == FORMAT_JSON)
        json_end_array(&table->output->json);
    print_waiting_rows(table);
    free(table->columns);
    free(table->extras);
    free(table);
}

enum output_format table_format(const struct table *table)
{
    return table->output->format;
}

static struct short_text format_number(const struct table *table, uint64_t value)
{
    enum column_type type = table->columns[table->next_column].type;
    bool readable = table->output->format == FORMAT_TEXT;
    if (readable && type == COLUMN_COUNT)
        return text_count(value);
    if (readable && type == COLUMN_BYTES)
        return text_bytes(value);
    if (readable && type == COLUMN_BYTES_IF_ANY)
        return value ? text_bytes(value) : (struct short_text){""};
    if (readable && type == COLUMN_DURATION)
        return text_duration(value);
    struct short_text cell;
    if (type == COLUMN_DURATION)
        snprintf(cell.text, sizeof cell.text, "%" PRIu64 ".%09" PRIu64, value / 1000000000,
                 value % 1000000000);
    else
        snprintf(cell.text, sizeof cell.text, type == COLUMN_ADDRESS ? "0x%" PRIx64 : "%" PRIu64,
                 value);
    return cell;
}

void table_extras(struct table *table, const uint64_t *values)
{
    for (size_t i = 0; !table->has_extras && i < table->extra_count; i++)
        table->extras[i].value = values[table->extras[i].source];
    table->has_extras = true;
}

static void add_cell(struct table *table, const char *text, bool is_string)
{
    write_cell(table, text, is_string);
    if (table->next_column + table->extra_count != table->column_count)
        return;
    for (size_t i = 0; i < table->extra_count; i++)
        write_cell(table,
                   table->has_extras ? format_number(table, table->extras[i].value).text : NULL,
                   !table->has_extras);
    table->has_extras = false;
}

void table_number(struct table *table, uint64_t value)
{
    add_cell(table, format_number(table, value).text,
             table->columns[table->next_column].type == COLUMN_ADDRESS);
}

void table_number_if(struct table *table, bool is_known, uint64_t value)
{
    if (is_known)
        table_number(table, value);
    else
        table_text(table, NULL);
}

void table_signed(struct table *table, int64_t value)
{
    char cell[sizeof(struct short_text) + 1];
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    const char *sign = value < 0 ? "-" : value && table->output->format == FORMAT_TEXT ? "+" : "";
    snprintf(cell, sizeof cell, "%s%s", sign, format_number(table, magnitude).text);
    add_cell(table, cell, false);
}

void table_real(struct table *table, double value)
{
    struct short_text cell;
    if (table->output->format == FORMAT_TEXT &&
        table->columns[table->next_column].type == COLUMN_PERCENT)
        cell = text_percent(value);
    else
        snprintf(cell.text, sizeof cell.text,
                 table->output->format == FORMAT_TEXT ? "%.1f" : "%.9g", value);
    if (isfinite(value))
        add_cell(table, cell.text, false);
    else
        table_text(table, NULL);
}

void table_text(struct table *table, const char *text)
{
    add_cell(table, text, true);
}
