#include "analyzer/html/callers_list.h"

#include <stdlib.h>

size_t callers_list_number(struct callers_list *list, uint32_t site)
{
    uint64_t number = id_map_get(&list->numbers, site);
    if (!number) {
        struct culprit culprit = site_culprit(list->found, site, 0, 0);
        char *line = place_rows_callers(&culprit);
        id_map_put(&list->numbers, site, number = 1 + string_set_add(&list->lines, line));
        free(line);
    }
    return number - 1;
}

void callers_list_write(const struct callers_list *list, struct json *json)
{
    json_begin_array(json, "callers");
    for (size_t i = 0; i < list->lines.list.count; i++)
        json_string(json, NULL, list->lines.list.items[i]);
    json_end_array(json);
}

void callers_list_deinit(struct callers_list *list)
{
    string_set_clear(&list->lines);
    id_map_clear(&list->numbers);
}
