/* Writes JSON as it goes. `key` is NULL for the document and for the elements of an array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with only `file` set. */
struct json {
    FILE *file;
    unsigned depth;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL is null. A byte that is not UTF-8 becomes the four characters \xHH. */
void json_string(struct json *json, const char *key, const char *value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_real(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* `literal` is valid JSON already. */
void json_literal(struct json *json, const char *key, const char *literal);
