#include "analyzer/symbols/rust_name.h"

#include "experiments/base/memory.h"
#include "experiments/base/prefix.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_library_crate(const char *name, size_t length)
{
    /* The last three print backtraces, and are shipped without the files that would tell. */
    static const char *const crates[] = {"std",     "core",      "alloc", "hashbrown",
                                         "__rustc", "addr2line", "gimli", "rustc_demangle"};
    for (size_t i = 0; i < COUNT_OF(crates); i++)
        if (strlen(crates[i]) == length && strncmp(crates[i], name, length) == 0)
            return true;
    return false;
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

static bool starts_in_library(const char *path)
{
    size_t length = identifier_length(path);
    return path[length] == ':' && is_library_crate(path, length);
}

/* Past the `s...._` that tells namesakes apart. */
static const char *skip_disambiguator(const char *text)
{
    const char *end = *text == 's' ? strchr(text, '_') : NULL;
    return end ? end + 1 : text;
}

/* A v0 symbol leads through scopes (N), arguments (I) and impl blocks (M, X) to the crate (C) in
 * which the code was written, which the demangled name omits. Gives where that path ends. */
static const char *find_root(const char *symbol)
{
    for (symbol += strlen("_R");;) {
        if (*symbol == 'N' && symbol[1])
            symbol += 2;
        else if (*symbol == 'I')
            symbol++;
        else if (*symbol == 'M' || *symbol == 'X')
            symbol = skip_disambiguator(symbol + 1);
        else
            return symbol;
    }
}

/* The `Trait` of `<Type as Trait>::method`, or "". */
static const char *find_trait(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at && (depth > 0 || at == name); at++) {
        if (depth == 1 && starts_with(at, " as "))
            return at + strlen(" as ");
        depth += (*at == '<') - (*at == '>' && at > name && at[-1] != '-');
    }
    return "";
}

/* Only a crate that owns the trait or one of the types may write `impl Trait for Type`. */
static bool names_only_library(const char *name)
{
    bool any = false;
    for (const char *at = name + 1; *at && !starts_with(at, ">::");) {
        size_t length = identifier_length(at);
        if (length && at[-1] != ':' && at[length] == ':') {
            if (!starts_in_library(at))
                return false;
            any = true;
        }
        at += length ? length : 1;
    }
    return any;
}

bool rust_name_is_library(const char *name, const char *symbol)
{
    const char *root = symbol && symbol[1] == 'R' ? find_root(symbol) : "";
    if (*root == 'Y') /* a method as its trait provides it */
        return starts_in_library(find_trait(name));
    if (*root == 'C') {
        char *crate;
        size_t length = strtoul(skip_disambiguator(root + 1), &crate, 10);
        return is_library_crate(crate + (*crate == '_'), length);
    }
    return *name == '<' ? names_only_library(name) : starts_in_library(name);
}
