#include "libcollector/collect/options/options.h"

#include "experiments/base/buffer.h"
#include "experiments/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void word_list_add(struct word_list *list, const char *item)
{
    *MEM_APPEND(list->items, list->count) = item;
}

void options_set_parameter(struct options *options, const char *key, const char *value)
{
    struct word_list *list = &options->parameters;
    for (size_t i = 0; i < list->count; i += 2)
        if (strcmp(list->items[i], key) == 0) {
            list->items[i + 1] = value;
            return;
        }
    word_list_add(list, key);
    word_list_add(list, value);
}

const char *options_parameter(const struct options *options, const char *key)
{
    for (size_t i = 0; i < options->parameters.count; i += 2)
        if (strcmp(options->parameters.items[i], key) == 0)
            return options->parameters.items[i + 1];
    return NULL;
}

bool options_keep_only_statistics(const struct options *options)
{
    const char *sizes = options_parameter(options, "H");
    return options_parameter(options, "live") && sizes && strcmp(sizes, "off") == 0;
}

char *options_parameter_string(const struct options *options)
{
    struct buffer string;
    FILE *out = buffer_open(&string);
    for (size_t i = 0; i < options->parameters.count; i += 2) {
        const char *value = options->parameters.items[i + 1];
        if (!value)
            continue;
        fprintf(out, "%s:", options->parameters.items[i]);
        for (; *value; value++)
            fprintf(out, *value == '%' || *value == ';' ? "%%%02X" : "%c", *value);
        fputc(';', out);
    }
    buffer_close(&string);
    return string.data;
}
