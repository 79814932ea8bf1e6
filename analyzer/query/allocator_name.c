#include "analyzer/query/allocator_name.h"

#include "analyzer/symbols/function_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
/* Any word may end in one of these, as in `Perl_safesysmalloc` and `g_strdup_printf`... */
static const char *const stems[] = {
    "malloc", "calloc", "realloc", "memalign", "strdup", "strndup", "memdup", "asprintf",
};
/* ...but only the last word in these: `alloc_table` makes a table. */
static const char *const last_stems[] = {"alloc", "allocate", "alloczeroed", "allocinternal"};

static const char *const whole_names[] = {
    "operator new*", "mmap", "mmap64", "Perl_savepv*", "Perl_sv_grow*", "AllocateHeap",
    "resource_allocate_bytes",
};
/* clang-format on */

/* Words are runs of letters, parted as in `sqlite3DbMalloc` and `XMLMalloc`. */
static bool is_boundary(const char *name, const char *at)
{
    const unsigned char *next = (const unsigned char *)at;
    return at == name || !isalpha(next[-1]) || !isalpha(next[0]) ||
           (isupper(next[0]) && (islower(next[-1]) || islower(next[1])));
}

/* Whether what stands before `at` makes it another word: `dealloc`, `pre_alloc`, `preallocate`. */
static bool has_other_meaning(const char *name, const char *at)
{
    static const char *const prefixes[] = {"pre", "de"};
    if (at > name && !is_boundary(name, at) && is_boundary(name, at - 1) &&
        strncasecmp(at - 1, "pre", strlen("pre")) == 0)
        return true;
    const char *end = at - (at > name && at[-1] == '_');
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if ((size_t)(end - name) >= length && strncasecmp(end - length, prefixes[i], length) == 0)
            return is_boundary(name, end - length) || !is_boundary(name, at);
    }
    return false;
}

/* The end of the stem if it stands at `at`, or NULL. Only from the start of a word may it go on
 * into the next: `StrDup` holds `strdup`, but `itemAllocCount` holds no `malloc`. */
static const char *match_stem(const char *name, const char *at, const char *stem, bool is_last)
{
    const char *end = at;
    for (; *stem; stem++, end++) {
        if (end > at && is_boundary(name, end) && !is_boundary(name, at) && !is_last)
            return NULL;
        end += is_last && end > at && *end == '_';
        if (tolower((unsigned char)*end) != *stem)
            return NULL;
    }
    return end;
}

/* Variants add a little to the word: `mallocx`, `reallocf`, `reallocarray`. A plural is none. */
static bool ends_word(const char *name, const char *end)
{
    return is_boundary(name, end) ||
           (is_boundary(name, end + 1) && tolower((unsigned char)*end) != 's') ||
           strncasecmp(end, "arr", strlen("arr")) == 0 ||
           strncasecmp(end, "zero", strlen("zero")) == 0;
}

static bool has_stem_at(const char *name, const char *at)
{
    if (has_other_meaning(name, at))
        return false;
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        const char *end = match_stem(name, at, stems[i], false);
        if (end && ends_word(name, end))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(last_stems); i++) {
        const char *end = match_stem(name, at, last_stems[i], true);
        if (end && !end[strspn(end, "0123456789_")])
            return true;
    }
    return false;
}

bool is_allocator_name(const char *name)
{
    char *bare = function_name_bare(name);
    const char *colon = strrchr(bare, ':'), *own = colon ? colon + 1 : bare;
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(whole_names); i++)
        found = fnmatch(whole_names[i], own, FNM_CASEFOLD) == 0;
    for (const char *at = own; !found && *at; at++)
        found = has_stem_at(own, at);
    free(bare);
    return found;
}
