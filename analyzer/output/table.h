/* One table, rendered as text, CSV or JSON. Cells are added row by row, left to right, and are
 * written as they come, so a table may be of any length. */
#pragma once

#include "analyzer/output/json.h"

enum output_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

struct output {
    enum output_format format;
    FILE *file;
    struct json json; /* inside the document's object while a view runs */
    bool has_section;
};

/* In text and CSV, sets what follows apart from what came before. Only text shows the title,
 * which may be NULL. */
void output_section(struct output *output, const char *title);

/* How text shows a number. CSV and JSON hold it in full. */
enum column_type {
    COLUMN_TEXT,
    COLUMN_REMARK, /* text, last in its row; below the cell before it where lines would be long */
    COLUMN_NUMBER, /* 12345 */
    COLUMN_COUNT,  /* 12,345 */
    COLUMN_BYTES,  /* 12.1 KiB */
    COLUMN_BYTES_IF_ANY, /* the same, and nothing for 0 */
    COLUMN_DURATION,     /* from nanoseconds; CSV and JSON hold seconds */
    COLUMN_ADDRESS,      /* 0x3039, a string in JSON */
    COLUMN_PERCENT,      /* from table_real; CSV and JSON hold the fraction */
};

struct column {
    const char *key;   /* in CSV and JSON */
    const char *title; /* in text; NULL leaves the column out there */
    enum column_type type;
};

struct table;

/* In JSON the table is the member `key`, an array of objects. */
struct table *table_begin(struct output *output, const char *key, const char *title,
                          const struct column *columns, size_t column_count);
/* With further columns of numbers, which end each row in CSV and JSON, and start it in text.
 * Those without a key are left out. */
struct table *table_begin_with(struct output *output, const char *key, const char *title,
                               const struct column *columns, size_t column_count,
                               const struct column *extras, size_t extra_count);
/* Their cells, at any time before the row's last; only the first call in a row counts. */
void table_extras(struct table *table, const uint64_t *values);
/* Before the first row, for a column that it may have. */
void table_set_type(struct table *table, const char *key, enum column_type type);
void table_end(struct table *table);
enum output_format table_format(const struct table *table);

void table_number(struct table *table, uint64_t value);
/* Or else an empty cell. */
void table_number_if(struct table *table, bool is_known, uint64_t value);
void table_signed(struct table *table, int64_t value);
void table_real(struct table *table, double value);
/* NULL is an empty cell in a column of any type, and null in JSON. */
void table_text(struct table *table, const char *text);
