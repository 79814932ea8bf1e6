#include "analyzer/model/suppressions.h"

#include "analyzer/symbols/demangling.h"
#include "analyzer/symbols/function_name.h"
#include "experiments/base/buffer.h"
#include "experiments/base/prefix.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_SIZE = 4 << 20 };

/* Also of no-break spaces, which come with text copied from a web page, and of byte-order marks,
 * which start any line once files are concatenated. */
static char *trimmed(char *text)
{
    static const char *const blanks[] = {" ",        "\t",           "\v",          "\f",
                                         "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};
    char *end = text + strlen(text);
    for (size_t i = 0; i < COUNT_OF(blanks);) {
        size_t length = strlen(blanks[i]);
        bool fits = (size_t)(end - text) >= length;
        bool leads = fits && memcmp(text, blanks[i], length) == 0;
        bool trails = fits && !leads && memcmp(end - length, blanks[i], length) == 0;
        text += leads ? length : 0;
        end -= trails ? length : 0;
        i = leads || trails ? 0 : i + 1;
    }
    *end = '\0';
    return text;
}

/* A `#` inside a word stays: `{lambda()#1}`, `Cache#fetch`. */
static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || isblank((unsigned char)mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

/* Gives what is wrong with the line, or NULL. */
static const char *add_line(struct suppressions *suppressions, char *line)
{
    line = trimmed(line);
    cut_comment(line);
    if (!*line)
        return NULL;
    char *colon = strchr(line, ':');
    if (colon)
        *colon = '\0';
    if (!colon || strcasecmp(trimmed(line), "leak") != 0)
        return "expected leak:PATTERN";
    const char *pattern = trimmed(colon + 1);
    if (!*pattern)
        return "the pattern after leak: is missing";
    string_set_add(&suppressions->patterns, pattern);
    return NULL;
}

static bool add_lines(struct suppressions *suppressions, const char *path, char *text,
                      struct exp_error *error)
{
    for (size_t number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        const char *fault = add_line(suppressions, line);
        if (fault)
            return exp_fail(error, "%s:%zu: %s", path, number, fault);
    }
    return true;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct exp_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return exp_fail(error, "%s: %m", path);
    char *text = mem_zeroed(MAX_FILE_SIZE + 2, 1);
    size_t size = fread(text, 1, MAX_FILE_SIZE + 1, file);
    bool done;
    if (ferror(file))
        done = exp_fail(error, "%s: %m", path);
    else if (strlen(text) != size)
        done = exp_fail(error, "%s: holds zero bytes, as UTF-16 does; save it as UTF-8", path);
    else if (size > MAX_FILE_SIZE)
        done = exp_fail(error, "%s: larger than %d MiB", path, MAX_FILE_SIZE >> 20);
    else
        done = add_lines(suppressions, path, text, error);
    free(text);
    fclose(file);
    return done;
}

void suppressions_deinit(struct suppressions *suppressions)
{
    string_set_clear(&suppressions->patterns);
}

/* Anywhere in the text, unless `^` or `$` ties it to an end; `*` is any run of characters. */
static bool pattern_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    bool at_start = *pattern == '^';
    for (pattern += at_start;; pattern++, at_start = false) {
        size_t length = strcspn(pattern, "*"), left = strlen(text);
        if (length && !pattern[length] && pattern[length - 1] == '$') {
            length--;
            return (at_start ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        }
        const char *found = memmem(text, left, pattern, length);
        if (!found || (at_start && found != text))
            return false;
        text = found + length;
        pattern += length;
        if (!*pattern)
            return true;
    }
}

/* Turns gcc's `A<B<int> >::{lambda(int)#2}` into LLVM's `A<B<int>>::'lambda0'(int)`. The brackets
 * are closed up only since LLVM 16. */
static char *as_llvm_prints(const char *name, bool close_up)
{
    struct buffer result;
    FILE *out = buffer_open(&result);
    for (const char *at = name; *at; at++) {
        const char *mark = starts_with(at, "{lambda(") ? strstr(at, ")#") : NULL;
        if (mark && strchr(mark, '}')) {
            unsigned long number = strtoul(mark + 2, NULL, 10);
            const char *parameters = at + strlen("{lambda");
            fputs("'lambda", out);
            if (number > 1)
                fprintf(out, "%lu", number - 2);
            fprintf(out, "'%.*s", (int)(mark + 1 - parameters), parameters);
            at = strchr(mark, '}');
        } else {
            fputc(*at, out);
            at += close_up && starts_with(at, "> >");
        }
    }
    buffer_close(&result);
    return result.data;
}

/* Rules are copied from LeakSanitizer's reports, whose names are not always ours. */
static void add_signatures(struct string_list *names, const struct source_frame *frame)
{
    if (frame->symbol) {
        char *signature = sym_demangle(frame->symbol, SYM_SIGNATURE);
        *MEM_APPEND(names->items, names->count) = signature;
        *MEM_APPEND(names->items, names->count) = as_llvm_prints(signature, false);
        *MEM_APPEND(names->items, names->count) = as_llvm_prints(signature, true);
        /* gcc gives a static function no parameters. */
        if (starts_with(frame->symbol, "_ZL"))
            *MEM_APPEND(names->items, names->count) = function_name_bare(frame->function);
    } else if (frame->type == FRAME_NAMED && starts_with(frame->label, "operator new")) {
        *MEM_APPEND(names->items, names->count) = mem_format("%s(unsigned long)", frame->label);
    }
}

/* LeakSanitizer looks at the end, when it can no longer tell what an unloaded library was. */
static bool is_in_unknown_module(const struct call_tree *tree, const struct frame *frame)
{
    if (frame->type == FRAME_CODE)
        return !tree->objects[frame->object].stays_loaded;
    return frame->type == FRAME_UNMAPPED || frame_has_role(frame, "generated");
}

/* Our paths are tidied, and LeakSanitizer's are as the compiler was given them: `../src/a.c`. */
static bool matches_file(const char *pattern, const char *file)
{
    const char *rest = pattern;
    while (starts_with(rest, "../") || starts_with(rest, "./"))
        rest = strchr(rest, '/') + 1;
    bool found = pattern_matches(pattern, file);
    if (!found && file && rest > pattern && *rest) {
        char *rooted = mem_format("/%s", file);
        found = pattern_matches(rest - 1, rooted);
        free(rooted);
    }
    return found;
}

/* The name of the sanitizers' stand-in for a function of the C library means that function. */
static bool matches_interceptor(const char *pattern, const struct source_frame *frame)
{
    if (!frame->function || !starts_with(pattern + (*pattern == '^'), "__interceptor_"))
        return false;
    char *name = mem_format("__interceptor_%s", frame->function);
    bool in_libc = frame->object ? runtime_of_path(frame->object) == RUNTIME_C
                                 : frame->role && strcmp(frame->role, "entry") == 0;
    bool found = in_libc && pattern_matches(pattern, name);
    free(name);
    return found;
}

static bool matches(const char *pattern, const struct source_frame *frame,
                    const struct string_list *other_names)
{
    for (size_t i = 0; i < other_names->count; i++)
        if (pattern_matches(pattern, other_names->items[i]))
            return true;
    return pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->object) ||
           matches_file(pattern, frame->file) || matches_interceptor(pattern, frame);
}

static size_t match_frame(const struct string_list *patterns, struct call_tree *tree,
                          uint32_t stack)
{
    const struct frame *whole = stack_frame(tree, stack);
    struct frame_walk walk = {tree, stack, 0};
    size_t rule = 0;
    for (struct source_frame frame; !rule && walk.stack == stack &&
                                    frame_walk_next(&walk, &frame) && frame.type != FRAME_GAP;) {
        struct string_list names = {0};
        /* It may call `fopen` by an inner name, such as `_IO_new_fopen`. */
        if (frame.type == FRAME_CODE && !frame.inlined && !frame.symbol)
            sym_aliases(tree->objects[whole->object].symbols, whole->offset, &names);
        if (is_in_unknown_module(tree, whole))
            string_list_add(&names, "<unknown module>");
        add_signatures(&names, &frame);
        for (size_t i = 0; !rule && i < patterns->count; i++)
            rule = matches(patterns->items[i], &frame, &names) ? i + 1 : 0;
        string_list_clear(&names);
    }
    return rule;
}

size_t suppressions_match(const struct suppressions *suppressions, struct call_tree *tree,
                          uint32_t stack, struct id_map *known)
{
    const struct string_list *patterns = &suppressions->patterns.list;
    for (; patterns->count && stack != STACK_EMPTY; stack = tree->nodes[stack].caller) {
        uint64_t found = id_map_get(known, tree->nodes[stack].frame);
        if (!found) {
            found = 1 + match_frame(patterns, tree, stack);
            id_map_put(known, tree->nodes[stack].frame, found);
        }
        if (found > 1)
            return found - 1;
    }
    return 0;
}
