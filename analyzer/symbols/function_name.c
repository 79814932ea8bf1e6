#include "analyzer/symbols/function_name.h"

#include "experiments/base/prefix.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_KEPT_WHOLE = 40 };

/* Past the bracket that closes the one at `text`. */
static const char *skip_brackets(const char *text)
{
    const char open = *text, close = open == '<'   ? '>'
                                     : open == '(' ? ')'
                                     : open == '[' ? ']'
                                                   : '}';
    for (size_t depth = 0; *text; text++) {
        depth += *text == open;
        if (*text == close && !(close == '>' && text[-1] == '-') && --depth == 0)
            return text + 1;
    }
    return text;
}

/* The length of `operator<<` or `operator new[]`, whose signs are no brackets. */
static size_t operator_length(const char *text)
{
    size_t length = strlen("operator");
    if (starts_with(text + length, "()"))
        return length + 2;
    if (text[length] == ' ')
        return length + strcspn(text + length, "(<");
    /* A space parts `operator<` from its template arguments, but nothing parts `operator+`. */
    return length + strspn(text + length, text[length] == '<' ? "<=>" : ">=!+-*/%&|^~[],");
}

/* Scripts have names such as `<module>` and `block (2 levels) in each`, which only look mangled. */
static bool is_native(const char *name)
{
    if (strstr(name, " in ") || (name[0] == '<' && !strstr(name, ">::")))
        return false;
    return !strstr(name, ".<");
}

static char *abridge(const char *name, const char *arguments)
{
    if (!is_native(name))
        return mem_string(name);
    char *result = mem_zeroed(strlen(name) + 1, strlen(arguments) + 1), *to = result;
    const char *from = name;
    bool in_rust_path = *from == '<'; /* <Type as Trait>::method becomes Type::method */
    for (from += in_rust_path; *from;) {
        const char *next = from + 1;
        if (starts_with(from, "operator") && (from == name || strchr(": ", from[-1]))) {
            next = from + operator_length(from);
            to = mempcpy(to, from, (size_t)(next - from));
            next += starts_with(next, " <");
        } else if (starts_with(from, "(anonymous namespace)::")) {
            next = strchr(from, ')') + strlen(")::");
        } else if (in_rust_path && (*from == '>' || starts_with(from, " as "))) {
            const char *end = skip_brackets(name);
            next = end > from ? end : next;
            in_rust_path = false;
        } else if (starts_with(from, "::<")) { /* Rust's way to give arguments */
            next = from + strlen("::");
        } else if (*from == '<' || *from == '(' || starts_with(from, "[abi:")) {
            next = skip_brackets(from);
            to = stpcpy(to, *from == '<' ? arguments : "");
            if (*from == '(' && to > result && !strstr(next, "::"))
                break;
            next += starts_with(next, " const::") ? strlen(" const") : 0;
        } else if (*from == '{') {
            next = skip_brackets(from);
            to = starts_with(from, "{lambda(") ? stpcpy(to, "{lambda}")
                                               : mempcpy(to, from, (size_t)(next - from));
        } else if (*from == ' ' && strchr(from, '(')) {
            to = result; /* that was the return type */
        } else {
            *to++ = *from;
        }
        from = next;
    }
    *to = '\0';
    if (*result)
        return result;
    free(result);
    return mem_string(name);
}

char *function_name_bare(const char *name)
{
    return abridge(name, "");
}

char *function_name_short(const char *name)
{
    return strlen(name) <= LONGEST_KEPT_WHOLE ? mem_string(name) : abridge(name, "<...>");
}

bool function_name_matches(const struct string_list *patterns, const char *name)
{
    char *bare = patterns->count ? function_name_bare(name) : NULL;
    bool found = false;
    for (size_t i = 0; !found && i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        found = !strcmp(pattern, name) || !fnmatch(pattern, name, 0) || !fnmatch(pattern, bare, 0);
    }
    free(bare);
    return found;
}

bool function_is_startup(const char *name)
{
    return starts_with(name, "__libc_start_") || !strcmp(name, "_start") ||
           !strcmp(name, "start_thread");
}
