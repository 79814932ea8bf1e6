#include "experiments/read/packet_layout.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <string.h>

static enum exp_field_type field_type(const char *name)
{
    static const char *const names[] = {
        [EXP_FIELD_INT32] = "INT32",   [EXP_FIELD_UINT32] = "UINT32", [EXP_FIELD_INT64] = "INT64",
        [EXP_FIELD_UINT64] = "UINT64", [EXP_FIELD_DOUBLE] = "DOUBLE", [EXP_FIELD_STRING] = "STRING",
    };
    for (size_t type = EXP_FIELD_INT32; name && type < COUNT_OF(names); type++)
        if (strcmp(names[type], name) == 0)
            return (enum exp_field_type)type;
    return EXP_FIELD_UNKNOWN;
}

static size_t number_size(enum exp_field_type type)
{
    if (type == EXP_FIELD_UNKNOWN || type == EXP_FIELD_STRING)
        return 0;
    return type == EXP_FIELD_INT32 || type == EXP_FIELD_UINT32 ? 4 : 8;
}

/* Children arrive first, so the last data file and its last layout stay open until they are named.
 * Both are NULL if there is no room for another. */
static struct exp_data_file *open_data_file(struct exp_data_file **data_files, size_t *count)
{
    if (*count && !(*data_files)[*count - 1].name)
        return &(*data_files)[*count - 1];
    return *count < EXP_MAX_DESCRIBED ? MEM_APPEND(*data_files, *count) : NULL;
}

static struct exp_layout *open_layout(struct exp_data_file *data_file)
{
    size_t count = data_file->layout_count;
    if (count && !data_file->layouts[count - 1].packet_type)
        return &data_file->layouts[count - 1];
    return count < EXP_MAX_DESCRIBED ? MEM_APPEND(data_file->layouts, data_file->layout_count)
                                     : NULL;
}

static bool add_field(struct exp_layout *layout, const struct exp_element *element)
{
    if (layout->field_count == EXP_MAX_DESCRIBED)
        return false;
    const char *name = exp_attribute(element, "name");
    uint64_t offset = exp_attribute_number(element, "offset", UINT64_MAX);
    if (name && offset <= UINT16_MAX)
        *MEM_APPEND(layout->fields, layout->field_count) = (struct exp_field){
            mem_string(name), (uint32_t)offset, field_type(exp_attribute(element, "type"))};
    return true;
}

bool exp_describes_packets(const struct exp_element *element)
{
    return strcmp(element->name, "field") == 0 || strcmp(element->name, "profpckt") == 0 ||
           strcmp(element->name, "profile") == 0;
}

bool exp_data_files_absorb(struct exp_data_file **data_files, size_t *count,
                           const struct exp_element *element)
{
    struct exp_data_file *data_file = open_data_file(data_files, count);
    if (data_file && strcmp(element->name, "profile") == 0) {
        const char *name = exp_attribute(element, "name");
        data_file->name = mem_string(name ? name : "");
        return true;
    }
    struct exp_layout *layout = data_file ? open_layout(data_file) : NULL;
    if (!layout)
        return false;
    if (strcmp(element->name, "field") == 0)
        return add_field(layout, element);
    layout->packet_type = (uint32_t)exp_attribute_number(element, "kind", UINT32_MAX);
    layout->aux_type = (uint32_t)exp_attribute_number(element, "auxkind", 0);
    return true;
}

void exp_data_file_deinit(struct exp_data_file *data_file)
{
    for (size_t i = 0; i < data_file->layout_count; i++) {
        for (size_t j = 0; j < data_file->layouts[i].field_count; j++)
            free(data_file->layouts[i].fields[j].name);
        free(data_file->layouts[i].fields);
    }
    free(data_file->layouts);
    free(data_file->name);
}

const struct exp_layout *exp_find_layout(const struct exp_data_file *data_file,
                                         uint32_t packet_type)
{
    for (size_t i = 0; packet_type != EXP_PACKET_EMPTY && i < data_file->layout_count; i++) {
        const struct exp_layout *layout = &data_file->layouts[i];
        if (layout->packet_type == packet_type || layout->aux_type == packet_type)
            return layout;
    }
    return NULL;
}

bool exp_field_read(const struct exp_field *field, const void *packet, size_t size, uint64_t *value)
{
    size_t width = number_size(field->type);
    if (width == 0 || field->offset + width > size)
        return false;
    *value = 0;
    if (width == sizeof *value)
        memcpy(value, (const char *)packet + field->offset, sizeof *value);
    else
        memcpy(value, (const char *)packet + field->offset, sizeof(uint32_t));
    return true;
}

static const struct exp_field *bind(const struct exp_layout *layout, const char *name,
                                    size_t native_offset, size_t native_size, bool *native)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct exp_field *field = &layout->fields[i];
        if (strcmp(field->name, name) == 0) {
            *native &= field->offset == native_offset && number_size(field->type) == native_size;
            return field;
        }
    }
    *native = false;
    return NULL;
}

struct exp_heap_binding exp_bind_heap(const struct exp_layout *layout)
{
    struct exp_heap_binding binding = {.native = true};
#define BIND(member, name, type, title)                                \
    binding.member = bind(layout, name, offsetof(Heap_packet, member), \
                          sizeof((Heap_packet){0}.member), &binding.native);
    EXP_HEAP_FIELDS(BIND)
#undef BIND
    return binding;
}

static uint64_t bound_value(const struct exp_field *field, const void *packet, size_t size,
                            bool *whole)
{
    uint64_t value = 0;
    *whole &= !field || exp_field_read(field, packet, size, &value);
    return value;
}

bool exp_convert_heap(const struct exp_heap_binding *binding, const void *packet, size_t size,
                      Heap_packet *converted)
{
    if (binding->native && size == sizeof *converted) {
        memcpy(converted, packet, size);
        return true;
    }
    bool whole = true;
#define CONVERT(member, name, type, title) \
    converted->member = bound_value(binding->member, packet, size, &whole);
    EXP_HEAP_FIELDS(CONVERT)
#undef CONVERT
    /* gprofng has no flags, and tells its mappings by their operation alone. */
    if (!binding->flags && (converted->type == EXP_HEAP_MAP || converted->type == EXP_HEAP_UNMAP))
        converted->flags = EXP_KIND_MMAP;
    converted->packet_size = sizeof *converted;
    converted->packet_type = exp_packet_type_for(converted->type, converted->flags);
    return whole;
}
