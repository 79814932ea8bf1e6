#include "analyzer/mtrace/header_log.h"

#include <stdlib.h>
#include <string.h>

#define PROLOG_EVENT "mtrace_prolog"
#define ROW_EVENT "mtrace_row"
/* Surplus bytes come before their part, in pieces, since they can outgrow an element. */
#define SURPLUS_EVENT "mtrace_surplus"
#define SURPLUS_PIECE_SIZE 1024

/* A member of a prolog or a row. It is left out of the log when it is 0 or empty. */
struct attribute {
    const char *name; /* NULL ends a list */
    size_t offset;
    size_t size;
    const char *hex_name; /* bytes are written under this name if they hold a zero */
};

// clang-format off
#define NUMBER(part, member) \
    {#member, offsetof(struct part, member), sizeof(((struct part *)0)->member), NULL}
#define BYTES(part, member) {#member, offsetof(struct part, member), 0, #member "_hex"}
// clang-format on

static const struct attribute prolog_attributes[] = {
    NUMBER(mtrace_prolog, major),
    NUMBER(mtrace_prolog, minor),
    NUMBER(mtrace_prolog, flags),
    NUMBER(mtrace_prolog, segment_id),
    NUMBER(mtrace_prolog, highest_allocator),
    NUMBER(mtrace_prolog, highest_type),
    NUMBER(mtrace_prolog, start_gigaseconds),
    NUMBER(mtrace_prolog, start_seconds),
    NUMBER(mtrace_prolog, start_microseconds),
    BYTES(mtrace_prolog, node),
    BYTES(mtrace_prolog, host),
    BYTES(mtrace_prolog, pid),
    {0},
};

static const struct attribute row_attributes[] = {
    NUMBER(mtrace_row, tag),
    NUMBER(mtrace_row, flags),
    NUMBER(mtrace_row, index),
    BYTES(mtrace_row, name),
    NUMBER(mtrace_row, allocator),
    BYTES(mtrace_row, providers),
    {0},
};

static void add_hex(struct exp_text *event, const char *name, struct mtrace_bytes bytes)
{
    char digits[2 * SURPLUS_PIECE_SIZE + 1];
    struct exp_text text = exp_text_in(digits, sizeof digits);
    for (size_t i = 0; i < bytes.length; i++)
        exp_text_add_number(&text, bytes.data[i], 16, 2);
    exp_xml_string(event, name, digits);
}

static void add_bytes(struct exp_text *event, const struct attribute *attribute,
                      struct mtrace_bytes bytes)
{
    if (!bytes.length)
        return;
    if (memchr(bytes.data, 0, bytes.length)) {
        add_hex(event, attribute->hex_name, bytes);
        return;
    }
    char *string = mem_substring((const char *)bytes.data, bytes.length);
    exp_xml_string(event, attribute->name, string);
    free(string);
}

static void log_part(struct recorder *recorder, const char *kind, const struct attribute *attribute,
                     const void *part, struct mtrace_bytes surplus)
{
    for (size_t done = 0; done < surplus.length; done += SURPLUS_PIECE_SIZE) {
        struct mtrace_bytes piece = {surplus.data + done, surplus.length - done};
        if (piece.length > SURPLUS_PIECE_SIZE)
            piece.length = SURPLUS_PIECE_SIZE;
        struct exp_text event = recorder_event(recorder, SURPLUS_EVENT);
        add_hex(&event, "hex", piece);
        recorder_log(recorder, &event);
    }
    struct exp_text event = recorder_event(recorder, kind);
    for (; attribute->name; attribute++) {
        const void *member = (const char *)part + attribute->offset;
        uint64_t number = 0; /* little-endian, as the whole format is */
        memcpy(&number, member, attribute->size);
        if (number)
            exp_xml_number(&event, attribute->name, number);
        if (attribute->hex_name)
            add_bytes(&event, attribute, *(const struct mtrace_bytes *)member);
    }
    recorder_log(recorder, &event);
}

void mtrace_log_prolog(struct recorder *recorder, const struct mtrace_prolog *prolog)
{
    log_part(recorder, PROLOG_EVENT, prolog_attributes, prolog, prolog->surplus);
}

void mtrace_log_row(struct recorder *recorder, const struct mtrace_row *row)
{
    log_part(recorder, ROW_EVENT, row_attributes, row, row->surplus);
}

/* Holds what was written in hex, for the part being rebuilt. */
struct byte_store {
    size_t length;
    bool damaged;
    uint8_t data[MTRACE_MAX_PART_SIZE];
};

static struct mtrace_bytes store_hex(struct byte_store *store, const char *hex)
{
    size_t start = store->length, digits = hex ? strlen(hex) : 0;
    if (digits && (digits % 2 || strspn(hex, "0123456789abcdefABCDEF") != digits ||
                   digits / 2 > sizeof store->data - start))
        store->damaged = true;
    for (size_t i = 0; i < digits && !store->damaged; i += 2)
        store->data[store->length++] = strtoul((char[]){hex[i], hex[i + 1], 0}, NULL, 16);
    return (struct mtrace_bytes){store->data + start, store->length - start};
}

static void read_part(const struct exp_element *event, const struct attribute *attribute,
                      void *part, struct byte_store *store)
{
    for (; attribute->name; attribute++) {
        void *member = (char *)part + attribute->offset;
        const char *text = exp_attribute(event, attribute->name);
        if (!attribute->hex_name) {
            uint64_t number = exp_attribute_number(event, attribute->name, 0);
            memcpy(member, &number, attribute->size);
        } else if (text) {
            *(struct mtrace_bytes *)member = mtrace_bytes_of(text);
        } else {
            *(struct mtrace_bytes *)member =
                store_hex(store, exp_attribute(event, attribute->hex_name));
        }
    }
}

static bool rebuild_part(const struct exp_element *event, struct byte_store *store,
                         struct mtrace_output *output)
{
    struct mtrace_bytes surplus = {store->data, store->length};
    bool fits = true;
    if (exp_attribute_is(event, "kind", SURPLUS_EVENT)) {
        store_hex(store, exp_attribute(event, "hex"));
    } else if (exp_attribute_is(event, "kind", PROLOG_EVENT)) {
        struct mtrace_prolog prolog = {.surplus = surplus};
        read_part(event, prolog_attributes, &prolog, store);
        fits = mtrace_output_prolog(output, &prolog);
        store->length = 0;
    } else if (exp_attribute_is(event, "kind", ROW_EVENT)) {
        struct mtrace_row row = {.surplus = surplus};
        read_part(event, row_attributes, &row, store);
        fits = mtrace_output_row(output, &row);
        store->length = 0;
    }
    return fits && !store->damaged;
}

bool mtrace_rebuild_header(const struct exp_process *process, struct mtrace_output *output,
                           struct exp_error *error)
{
    if (!exp_log_next_event(process, PROLOG_EVENT, &(size_t){0}))
        return exp_fail(error, "%s: the imported stream ended before its header's prolog did",
                        process->directory);
    struct byte_store *store = mem_zeroed(1, sizeof *store);
    bool whole = true;
    for (size_t i = 0; i < process->log_count && whole; i++)
        whole = rebuild_part(process->log[i], store, output);
    free(store);
    return whole || exp_fail(error, "%s: the log's mtrace header is damaged", process->directory);
}
