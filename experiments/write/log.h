/* The elements that every writer of log.xml and map.xml needs. All of it is hook-safe. */
#pragma once

#include "experiments/write/xml.h"

struct exp_log_head {
    uint64_t start_time; /* absolute, on the packet clock */
    uint64_t start_unix_seconds;
    const char *host;
    const char *source; /* "collect", or the imported format */
    uint32_t pid;
    uint32_t parent_pid;
    const char *cwd;
    const char *parameters;
    const char *const *arguments; /* ended by NULL; a long command line is shortened to fit */
};

/* `experiment`, `system`, `process` and the `run` event. */
void exp_log_head(struct exp_text *text, const struct exp_log_head *head);

/* The `profile` element that describes Heap_packet, as a constant string. */
const char *exp_log_heap_layout(char *buffer, size_t capacity);
#define EXP_LOG_HEAP_LAYOUT_SIZE 1024

/* Something that the report must tell its reader. `code` is a short word for programs. */
void exp_log_warning(struct exp_text *text, uint64_t time, const char *code, const char *message);

struct exp_named_frame {
    const char *name;
    const char *role; /* see doc/format.md */
    const char *file; /* or NULL */
    uint32_t line;    /* or 0 */
};

void exp_map_named_frame(struct exp_text *text, uint64_t address,
                         const struct exp_named_frame *frame);
