#include "analyzer/output/json.h"

#include "experiments/base/safe_text.h"

#include <inttypes.h>
#include <math.h>

/* The document's members and their elements get a line each; deeper values share it. */
enum { DEEPEST_WITH_OWN_LINE = 2 };

static void write_string(FILE *file, const char *text)
{
    putc_unlocked('"', file);
    while (*text) {
        const char *end = text;
        for (size_t length; *end != '"' && *end != '\\' && (length = text_printable_length(end));)
            end += length;
        fwrite_unlocked(text, 1, (size_t)(end - text), file);
        text = end;
        if (!*text)
            break;
        size_t length = text_character_length(text);
        if (*text == '"' || *text == '\\')
            fprintf(file, "\\%c", *text);
        else if (length) /* A control character's last byte is its code. */
            fprintf(file, "\\u%04x", (uint8_t)text[length - 1]);
        else
            fprintf(file, "\\\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    putc_unlocked('"', file);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma) {
        putc_unlocked(',', json->file);
        if (json->depth == 1 || (json->depth == DEEPEST_WITH_OWN_LINE && !key))
            fprintf(json->file, "\n%*s", (int)json->depth, "");
        else
            putc_unlocked(' ', json->file);
    }
    if (key) {
        write_string(json->file, key);
        fputs_unlocked(": ", json->file);
    }
    json->needs_comma = true;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->file);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(struct json *json, char bracket)
{
    putc_unlocked(bracket, json->file);
    json->needs_comma = --json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->file);
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_literal(struct json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs_unlocked(literal, json->file);
}

void json_string(struct json *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        write_string(json->file, value);
    else
        fputs_unlocked("null", json->file);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    fprintf(json->file, "%" PRIu64, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    fprintf(json->file, "%" PRId64, value);
}

void json_real(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->file, "%.9g", value);
    else
        fputs_unlocked("null", json->file);
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_literal(json, key, value ? "true" : "false");
}
