#include "analyzer/query/own_code.h"

#include "analyzer/model/foreign_paths.h"
#include "analyzer/model/selection.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/folding.h"

#include <fnmatch.h>
#include <stdlib.h>

enum path_trait { EXAMINED = 1, PACKAGED = 2, FOREIGN = 4, NAMED_BY_USER = 8 };

void own_code_deinit(struct own_code *own)
{
    id_map_clear(&own->paths);
    string_set_clear(&own->homes.prefixes);
}

/* Packages have such folders too. */
static bool is_common_folder(const char *pattern)
{
    static const char *const names[] = {"src", "lib", "app", "include", "source"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(pattern, names[i]) == 0)
            return true;
    return false;
}

/* `src`, `net/tcp.c` and `/home/me/app` name all below them, but for packages installed there. */
static bool names_path(const char *typed, const char *path)
{
    char *whole = typed[0] == '.' ? realpath(typed, NULL) : NULL;
    char *pattern = whole ? whole : mem_string(typed + (strncmp(typed, "./", 2) ? 0 : 2));
    for (size_t length = strlen(pattern); length > 1 && pattern[length - 1] == '/';)
        pattern[--length] = '\0';
    char *folder = mem_format("/%s/", pattern);
    bool found = object_matches(pattern, path), names_package = path_has_package_folder(folder);
    for (const char *rest = path; rest && !found; rest = strchr(rest, '/'), rest += rest != NULL)
        found =
            fnmatch(pattern, rest, FNM_LEADING_DIR) == 0 &&
            (names_package || !path_has_package_folder(is_common_folder(pattern) ? path : rest));
    free(folder);
    free(pattern);
    return found;
}

static bool is_java(const struct source_frame *frame)
{
    return frame->role && strcmp(frame->role, "java") == 0;
}

static bool names_package(const char *pattern, const struct source_frame *frame)
{
    if (!is_java(frame))
        return false;
    char *members = mem_format("%s[.$]*", pattern);
    bool found = fnmatch(members, frame->label, 0) == 0;
    free(members);
    return found;
}

bool own_pattern_matches(const char *pattern, const struct source_frame *frame)
{
    return (frame->file && names_path(pattern, frame->file)) ||
           (frame->object && names_path(pattern, frame->object)) || names_package(pattern, frame);
}

static bool path_is(struct own_code *own, const char *path, enum path_trait trait)
{
    uint64_t traits = path ? id_map_get(&own->paths, (uintptr_t)path) : EXAMINED;
    if (!traits) {
        traits = EXAMINED | (path_is_packaged(path) ? PACKAGED : 0) |
                 (path_is_foreign(path) ? FOREIGN : 0);
        for (size_t i = 0; i < own->patterns->count; i++)
            traits |= names_path(own->patterns->items[i], path) ? NAMED_BY_USER : 0;
        id_map_put(&own->paths, (uintptr_t)path, traits);
    }
    return traits & trait;
}

static bool is_mine(struct own_code *own, const struct source_frame *frame)
{
    for (size_t i = 0; frame->role && i < own->patterns->count; i++)
        if (names_package(own->patterns->items[i], frame))
            return true;
    /* Libraries' headers and crates are compiled into the binary, too. */
    return path_is(own, frame->file, NAMED_BY_USER) ||
           (path_is(own, frame->object, NAMED_BY_USER) && !frame_is_library(frame) &&
            (!path_is(own, frame->file, FOREIGN) || path_is(own, frame->object, PACKAGED)));
}

/* `<string>` is the program of `python -c`, but also what a library has generated. */
static bool is_evaluated(const char *file)
{
    return file && (file[0] == '<' || file[0] == '(');
}

static bool is_own(struct own_code *own, const struct source_frame *frame)
{
    if (is_java(frame))
        return java_is_at_home(&own->homes, own->tree, frame->label);
    /* A package's debug information names the folder that it was built in, which may be any. */
    if (frame_is_library(frame) || path_is(own, frame->object, PACKAGED))
        return false;
    if (frame->file && (frame->file[0] == '/' || !frame->object))
        return !path_is(own, frame->file, FOREIGN) && !is_evaluated(frame->file);
    return frame->object ? !path_is(own, frame->object, FOREIGN) : frame->type == FRAME_NAMED;
}

static bool is_main_program(struct own_code *own, const struct source_frame *frame)
{
    if (is_java(frame))
        return !java_is_known_library(frame->label);
    if (frame->type != FRAME_CODE)
        return is_evaluated(frame->file) && !path_is(own, frame->file, FOREIGN);
    return !frame_is_library(frame) && !strstr(basename(frame->object), ".so");
}

enum ownership own_code_of(struct own_code *own, const struct source_frame *frame)
{
    if (own->patterns->count)
        return is_mine(own, frame) ? OWN : NOT_OWN;
    return is_own(own, frame) ? OWN : is_main_program(own, frame) ? OWN_BY_DEFAULT : NOT_OWN;
}

static struct frame_walk find(struct own_code *own, struct frame_walk walk,
                              bool (*is_sought)(struct own_code *, const struct source_frame *))
{
    struct caller_walk callers = callers_from(walk);
    for (struct source_frame frame; callers_next(&callers, &frame);)
        if (is_sought(own, &frame))
            return callers.current;
    return (struct frame_walk){walk.tree, STACK_EMPTY, 0};
}

struct frame_walk own_code_nearest(struct own_code *own, struct frame_walk walk)
{
    if (own->patterns->count)
        return find(own, walk, is_mine);
    struct frame_walk found = find(own, walk, is_own);
    return found.stack ? found : find(own, walk, is_main_program);
}
