/* What the command line of `collect` has asked for. See doc/collect.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum archive_mode { ARCHIVE_OUTSIDE_SYSTEM, ARCHIVE_ALL, ARCHIVE_NONE };
enum pack_mode { PACK_WHEN_LARGE, PACK_ALWAYS, PACK_NEVER };

struct word_list {
    const char **items;
    size_t count;
};

struct options {
    char **command; /* the program and its arguments, ended by NULL */
    uint32_t pid;   /* of the process to attach to, in place of that; or 0 */
    const char *name;
    const char *directory;
    bool replace;
    enum archive_mode archive;
    enum pack_mode pack;
    uint64_t reading_period; /* nanoseconds between memory readings; 0 for none */
    uint64_t size_limit;     /* bytes; 0 for none */
    uint64_t span_end;       /* nanoseconds after the start; 0 for none */
    struct word_list comments;
    struct word_list modules;
    struct word_list allocators; /* prefixes */
    /* What the recorded processes are told, as keys and values in turn. */
    struct word_list parameters;
};

/* Keeps the string. */
void word_list_add(struct word_list *list, const char *item);

/* Keeps both strings. A NULL value leaves the parameter out. */
void options_set_parameter(struct options *options, const char *key, const char *value);
/* The value of a parameter of doc/format.md, or NULL. */
const char *options_parameter(const struct options *options, const char *key);
/* Whether the run is one of `--live -H off`. */
bool options_keep_only_statistics(const struct options *options);
/* All parameters as one string, which the caller frees. */
char *options_parameter_string(const struct options *options);
