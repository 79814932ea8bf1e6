#include "analyzer/export/pprof.h"

#include "analyzer/export/pprof_wire.h"
#include "analyzer/query/caveats.h"
#include "experiments/base/safe_text.h"

#include <stdlib.h>
#include <string.h>

/* Field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* Tools know a heap profile by the first four, and merge only profiles of the same types. */
enum { USUAL_TYPES = 4 };
static const struct {
    enum metric metric;
    const char *name;
} sample_types[] = {
    {METRIC_ALLOCS, "alloc_objects"},
    {METRIC_BYTES, "alloc_space"},
    {METRIC_LEAKED_BLOCKS, "inuse_objects"},
    {METRIC_LEAKED_BYTES, "inuse_space"},
    {METRIC_LOST_BLOCKS, "lost_objects"},
    {METRIC_LOST_BYTES, "lost_space"},
    {METRIC_INDIRECTLY_LOST_BYTES, "indirectly_lost_space"},
    {METRIC_POSSIBLY_LOST_BYTES, "possibly_lost_space"},
    {METRIC_REACHABLE_BYTES, "reachable_space"},
    {METRIC_UNSCANNED_BYTES, "unscanned_space"},
};

struct encoder {
    struct findings *found;
    size_t type_count;
    struct message profile;
    struct message outer, inner, sample, list; /* scratch */
    struct string_set strings;
    struct id_map locations, functions, mappings; /* to their ids */
};

static uint64_t string_number(struct encoder *encoder, const char *text)
{
    return string_set_add(&encoder->strings, text ? text : "");
}

/* Ids count from 1. Returns whether `key` is new. */
static bool find_id(struct id_map *ids, uint64_t key, uint64_t *id)
{
    *id = id_map_get(ids, key);
    if (*id)
        return false;
    id_map_put(ids, key, *id = ids->count + 1);
    return true;
}

static uint64_t function_id(struct encoder *encoder, const struct source_frame *frame)
{
    uint64_t name = string_number(encoder, frame->label), id;
    uint64_t file = string_number(encoder, frame->file);
    if (find_id(&encoder->functions, name << 32 | file, &id)) {
        message_number(&encoder->inner, FUNCTION_ID, id);
        message_number(&encoder->inner, FUNCTION_NAME, name);
        /* With a system name, pprof shortens a C++ name; it would empty a script's `<main>`. */
        if (frame->type == FRAME_CODE)
            message_number(&encoder->inner, FUNCTION_SYSTEM_NAME, name);
        message_number(&encoder->inner, FUNCTION_FILE, file);
        message_nest(&encoder->profile, PROFILE_FUNCTION, &encoder->inner);
    }
    return id;
}

static uint64_t mapping_id(struct encoder *encoder, const char *object)
{
    uint64_t path = string_number(encoder, object), id;
    if (find_id(&encoder->mappings, path, &id)) {
        message_number(&encoder->inner, MAPPING_ID, id);
        message_number(&encoder->inner, MAPPING_FILE, path);
        /* All is named already, so that pprof does not look for the binary. */
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
            message_number(&encoder->inner, field, true);
        message_nest(&encoder->profile, PROFILE_MAPPING, &encoder->inner);
    }
    return id;
}

/* Of what is left of the walk's first machine frame. */
static uint64_t location_id(struct encoder *encoder, struct frame_walk walk)
{
    uint32_t stack = walk.stack;
    uint64_t key = (uint64_t)walk.tree->nodes[stack].frame << 32 | walk.inlined_passed, id;
    if (!find_id(&encoder->locations, key, &id))
        return id;
    message_number(&encoder->outer, LOCATION_ID, id);
    struct source_frame frame = {0};
    while (walk.stack == stack && frame_walk_next(&walk, &frame)) {
        uint64_t function = function_id(encoder, &frame);
        message_number(&encoder->inner, LINE_FUNCTION, function);
        message_number(&encoder->inner, LINE_NUMBER, frame.line);
        message_nest(&encoder->outer, LOCATION_LINE, &encoder->inner);
    }
    message_number(&encoder->outer, LOCATION_MAPPING, mapping_id(encoder, frame.object));
    message_number(&encoder->outer, LOCATION_ADDRESS, frame.offset);
    message_nest(&encoder->profile, PROFILE_LOCATION, &encoder->outer);
    return id;
}

static void add_sample(struct encoder *encoder, const struct row *site)
{
    struct figures figures = site->figures;
    if (encoder->found->model->followed) {
        figures.leaked_blocks = figures.live_blocks;
        figures.leaked_bytes = figures.live_bytes;
    }
    struct frame_walk walk = site_walk(encoder->found, site->index);
    for (; walk.stack;
         walk = (struct frame_walk){walk.tree, walk.tree->nodes[walk.stack].caller, 0})
        message_varint(&encoder->list, location_id(encoder, walk));
    message_nest(&encoder->sample, SAMPLE_LOCATIONS, &encoder->list);
    for (size_t i = 0; i < encoder->type_count; i++)
        message_varint(&encoder->list, figures.of[sample_types[i].metric]);
    message_nest(&encoder->sample, SAMPLE_VALUES, &encoder->list);
    message_nest(&encoder->profile, PROFILE_SAMPLE, &encoder->sample);
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    message_number(&encoder->inner, TYPE_NAME, string_number(encoder, name));
    message_number(&encoder->inner, TYPE_UNIT, string_number(encoder, unit));
    message_nest(&encoder->profile, field, &encoder->inner);
}

static const char *type_name(enum metric metric)
{
    for (size_t i = 0; i < COUNT_OF(sample_types); i++)
        if (sample_types[i].metric == metric)
            return sample_types[i].name;
    return NULL;
}

bool pprof_has_metric(enum metric metric)
{
    return type_name(metric) != NULL;
}

static void add_heading(struct encoder *encoder, enum metric metric)
{
    const struct model *model = encoder->found->model;
    string_number(encoder, "");
    for (size_t i = 0; i < encoder->type_count; i++)
        add_type(encoder, PROFILE_SAMPLE_TYPE, sample_types[i].name,
                 metric_is_count(sample_types[i].metric) ? "count" : "bytes");
    add_type(encoder, PROFILE_PERIOD_TYPE, "space", "bytes");
    message_number(&encoder->profile, PROFILE_PERIOD,
                   model->sample_bytes ? model->sample_bytes : 1);
    message_number(&encoder->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
                   string_number(encoder, type_name(metric)));
    message_number(&encoder->profile, PROFILE_TIME, model->experiments[0].unix_time * 1000000000);
    message_number(&encoder->profile, PROFILE_DURATION, model->experiments[0].duration);
}

static void add_texts(struct encoder *encoder)
{
    struct model *model = encoder->found->model;
    warn_of_symbols(model);
    for (size_t i = 0; i < model->warning_count; i++)
        message_number(&encoder->profile, PROFILE_COMMENT,
                       string_number(encoder, model->warnings[i].text));
    for (size_t i = 0; i < encoder->strings.list.count; i++) {
        char *text = text_escaped(encoder->strings.list.items[i], "");
        message_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
        free(text);
    }
}

/* pprof takes the first mapping for the program: that of the largest stack's outermost frame. */
static void add_main_mapping(struct encoder *encoder, uint32_t stack)
{
    const struct call_tree *tree = &encoder->found->model->tree;
    while (tree->nodes[stack].caller)
        stack = tree->nodes[stack].caller;
    if (stack_frame(tree, stack)->type == FRAME_CODE)
        mapping_id(encoder, tree->objects[stack_frame(tree, stack)->object].path);
}

void pprof_write(struct findings *found, enum metric metric, FILE *file)
{
    struct encoder encoder = {.found = found,
                              .type_count =
                                  metric_is_class(metric) ? COUNT_OF(sample_types) : USUAL_TYPES};
    add_heading(&encoder, metric);
    size_t count;
    struct row *rows = site_rows(found, &count);
    rows_sort(rows, count, METRIC_BYTES);
    if (count)
        add_main_mapping(&encoder, found->model->sites[rows[0].index].stack);
    for (size_t i = 0; i < count; i++)
        add_sample(&encoder, &rows[i]);
    add_texts(&encoder);
    message_write_gzip(&encoder.profile, file);

    free(rows);
    free(encoder.profile.data);
    free(encoder.outer.data);
    free(encoder.inner.data);
    free(encoder.sample.data);
    free(encoder.list.data);
    string_set_clear(&encoder.strings);
    id_map_clear(&encoder.locations);
    id_map_clear(&encoder.functions);
    id_map_clear(&encoder.mappings);
}
