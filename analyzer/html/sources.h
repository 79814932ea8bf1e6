/* The source lines around the page's frames. */
#pragma once

#include "analyzer/html/frames.h"

/* Start with `directories` set. Each file is read once. */
struct page_sources {
    const struct string_list *directories;
    struct source_text {
        const char *path;
        struct string_list lines;
        char *remark;         /* why it is missing or doubtful; or NULL */
        struct id_map wanted; /* numbers of lines */
    } * files;
    size_t count;
    struct id_map numbers; /* by the address of a path */
    size_t wanted_bytes;
};

void page_sources_deinit(struct page_sources *sources);
/* Asks for the lines around a frame, unless `most_bytes` have been asked for already. */
void page_sources_want(struct page_sources *sources, const struct page_frame *frame,
                       size_t most_bytes);
/* The member `sources`, with what has been asked for since the last call. */
void page_sources_write(struct page_sources *sources, struct json *json);
