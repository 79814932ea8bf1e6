#include "experiments/base/string_set.h"

#include <stdlib.h>
#include <string.h>

static uint64_t fnv1a(const char *string)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *string; string++)
        hash = (hash ^ (uint8_t)*string) * UINT64_C(0x100000001b3);
    return hash;
}

/* Leaves in `key` where the string is, or belongs. */
static size_t find(const struct string_set *set, const char *string, uint64_t *key)
{
    *key = fnv1a(string);
    for (uint64_t found; (found = id_map_get(&set->numbers, *key)); ++*key)
        if (strcmp(set->list.items[found - 1], string) == 0)
            return found - 1;
    return set->list.count;
}

size_t string_set_find(const struct string_set *set, const char *string)
{
    uint64_t key;
    return find(set, string, &key);
}

size_t string_set_add(struct string_set *set, const char *string)
{
    uint64_t key;
    size_t number = find(set, string, &key);
    if (number < set->list.count)
        return number;
    string_list_add(&set->list, string);
    id_map_put(&set->numbers, key, set->list.count);
    return set->list.count - 1;
}

const char *string_set_intern(struct string_set *set, const char *string)
{
    if (!string)
        return NULL;
    size_t number = string_set_add(set, string);
    return set->list.items[number];
}

const char *string_set_format(struct string_set *set, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    size_t number = string_set_add(set, text);
    free(text);
    return set->list.items[number];
}

void string_set_clear(struct string_set *set)
{
    string_list_clear(&set->list);
    id_map_clear(&set->numbers);
}
