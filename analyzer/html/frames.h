/* The page's frames. Each is one line of one function; in a comparison, one function. */
#pragma once

#include "analyzer/output/json.h"
#include "analyzer/query/comparison.h"

#define NO_FUNCTION UINT32_MAX

/* The frames that stand for what was pruned. */
enum { FRAME_SMALLER_STACKS, FRAME_SMALLER_PLACES };

struct page_frame {
    struct source_frame source;
    struct findings *found; /* NULL for those that stand for others */
    uint32_t function;      /* by BY_FUNCTION, or NO_FUNCTION */
};

struct page_frames {
    const struct comparison *comparison; /* or NULL */
    struct page_frame *items;
    size_t count;
    struct id_map numbers, binary_numbers;
    struct string_set binaries;
};

void page_frames_init(struct page_frames *frames, const struct comparison *comparison);
void page_frames_deinit(struct page_frames *frames);
/* Finds or adds it. This is a path tree's `key_of`. */
uint32_t page_frames_number(void *frames, struct findings *found, uint32_t line, bool is_joined);

/* As members of the open object. */
void page_frame_write(const struct page_frame *frame, struct json *json);
