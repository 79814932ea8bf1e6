/* The names that a process has given to generated code, by a perf map or by collector_func_load.
 * They come from its map.xml, and an address may have one name after another. */
#pragma once

#include "experiments/read/xml.h"

struct exp_code_line {
    uint32_t offset, line;
};

struct exp_code {
    uint64_t address, size;
    uint64_t from, until;    /* absolute */
    const char *name, *file; /* `file` may be NULL */
    bool is_from_perf_map;   /* its line may have been written long after the code first ran */
    struct exp_code_line *lines;
    size_t line_count;
};

struct exp_code_answer {
    const struct exp_code *code;  /* or NULL */
    bool is_late;                 /* it was named only after the time in question */
    const struct exp_code *rival; /* named just as late, and as likely to be meant; or NULL */
    uint64_t valid_until;
};

struct exp_generated_code;

/* Whether an element of map.xml is one of those read here. */
bool exp_names_code(const struct exp_element *element);

struct exp_generated_code *exp_generated_code_create(const char *directory, uint64_t run_time);
void exp_generated_code_destroy(struct exp_generated_code *table);
/* Reads what is new, unless it has done so for this `version` of the experiment. Damage is left for
 * the reader of the load map to tell. */
void exp_generated_code_refresh(struct exp_generated_code *table, uint64_t version);

struct exp_code_answer exp_generated_code_find(struct exp_generated_code *table, uint64_t address,
                                               uint64_t time);
/* 0 if it is not known. */
uint32_t exp_code_line_at(const struct exp_code *code, uint64_t address);
