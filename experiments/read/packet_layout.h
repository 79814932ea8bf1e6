/* Packet layouts as the log describes them. */
#pragma once

#include "experiments/format/packet.h"
#include "experiments/read/xml.h"

/* Data files in a log, packet types in a data file, and fields in a packet type. */
#define EXP_MAX_DESCRIBED 256

enum exp_field_type {
    EXP_FIELD_UNKNOWN,
    EXP_FIELD_INT32,
    EXP_FIELD_UINT32,
    EXP_FIELD_INT64,
    EXP_FIELD_UINT64,
    EXP_FIELD_DOUBLE,
    EXP_FIELD_STRING,
};

struct exp_field {
    char *name;
    uint32_t offset;
    enum exp_field_type type;
};

/* A `profpckt` element. */
struct exp_layout {
    uint32_t packet_type;
    uint32_t aux_type; /* 0 if there is none */
    struct exp_field *fields;
    size_t field_count;
};

/* A `profile` element. */
struct exp_data_file {
    char *name; /* also its data file; NULL until the element has ended */
    struct exp_layout *layouts;
    size_t layout_count;
};

/* Whether it is a `field`, `profpckt` or `profile`. */
bool exp_describes_packets(const struct exp_element *element);
/* Takes what such an element says; false if that is one too many. */
bool exp_data_files_absorb(struct exp_data_file **data_files, size_t *count,
                           const struct exp_element *element);
void exp_data_file_deinit(struct exp_data_file *data_file);

/* NULL if the file has no such packets. */
const struct exp_layout *exp_find_layout(const struct exp_data_file *data_file,
                                         uint32_t packet_type);
/* The field's bits, zero-extended; false if it is no number or lies outside the packet. */
bool exp_field_read(const struct exp_field *field, const void *packet, size_t size,
                    uint64_t *value);

/* Where a layout keeps each member of Heap_packet; NULL for those that it lacks. */
struct exp_heap_binding {
#define EXP_BOUND_FIELD(member, name, type, title) const struct exp_field *member;
    EXP_HEAP_FIELDS(EXP_BOUND_FIELD)
#undef EXP_BOUND_FIELD
    bool native; /* the layout is Heap_packet's own */
};

struct exp_heap_binding exp_bind_heap(const struct exp_layout *layout);
/* False if the packet is too short for its fields. */
bool exp_convert_heap(const struct exp_heap_binding *binding, const void *packet, size_t size,
                      Heap_packet *converted);
