#include "libcollector/collect/patch/families.h"

#include "experiments/base/prefix.h"

#include <stdlib.h>

static const char *const names[EXP_FUNCTION_COUNT] = {
#define NAME(name, ...) #name,
    EXP_ALL_FUNCTIONS(NAME)
#undef NAME
};

/* A full table may give a name with its version. */
static bool is_name(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '@');
}

static enum exp_function number_among(const char *name, int first, int end)
{
    for (int number = first; number < end; number++)
        if (*name == *names[number] && is_name(name, names[number]))
            return (enum exp_function)number;
    return EXP_FUNCTION_COUNT;
}

bool is_slow_path(const char *name)
{
    return starts_with(name, "_mi_malloc_generic") || strstr(name, "je_malloc_default") ||
           (starts_with(name, "_ZN8tcmalloc") && strstr(name, "allocate_full_malloc"));
}

bool is_named_as_inner(const char *name)
{
    return starts_with(name + (*name == '_'), "mi_") || strstr(name, "je_") ||
           starts_with(name, "tc_") || strstr(name, "tcmalloc") || strstr(name, "TCMalloc");
}

/* What the names with "malloc" in them suggest. */
struct search {
    struct families *families;
    const struct word_list *asked;
    const struct sym_elf *symbols;
    struct string_set suspects; /* prefixes that may be jemalloc's */
    bool has_malloc, has_mi_malloc, has_tc_malloc, has_slow_path;
};

static bool is_asked_for(const struct search *search, const char *prefix)
{
    for (size_t i = 0; i < search->asked->count; i++)
        if (strcmp(prefix, search->asked->items[i]) == 0)
            return true;
    return false;
}

static bool is_usual_for_jemalloc(const char *prefix)
{
    return strcmp(prefix, "je_") == 0 || strcmp(prefix, "_rjem_") == 0;
}

/* `stem` is where "malloc" stands in the name. */
static void take_prefix(struct search *search, const char *name, const char *stem)
{
    bool is_mallocx = is_name(stem, "mallocx");
    if (!is_mallocx && !is_name(stem, "malloc"))
        return;
    char *prefix = mem_substring(name, (size_t)(stem - name));
    search->has_malloc |= !*prefix;
    if (is_mallocx || is_usual_for_jemalloc(prefix))
        string_set_add(&search->suspects, prefix);
    if (is_asked_for(search, prefix))
        string_set_add(&search->families->prefixes, prefix);
    free(prefix);
}

static void take_function(void *context, const struct function *function)
{
    struct search *search = context;
    const char *name = function->name;
    /* Most of a large program's names, and long ones. */
    bool is_mangled = *name == '_' && (name[1] == 'Z' || name[1] == 'R');
    const char *stem = is_mangled ? NULL : strstr(name, "malloc");
    if (!stem)
        return;
    if (number_among(name, EXP_FIRST_BRANDED, EXP_FIRST_OPERATOR) != EXP_FUNCTION_COUNT)
        *(*name == 'm' ? &search->has_mi_malloc : &search->has_tc_malloc) = true;
    search->has_slow_path |= is_slow_path(name);
    search->families->has_mimalloc |= starts_with(name, "_mi_malloc_generic");
    search->families->is_sanitizers |= strstr(name, "__interceptor_malloc") != NULL;
    for (; stem; stem = strstr(stem + 1, "malloc"))
        take_prefix(search, name, stem);
}

struct wanted {
    const char *prefix, *stem;
    bool is_found;
};

static void match(void *context, const struct function *function)
{
    struct wanted *wanted = context;
    wanted->is_found |= starts_with(function->name, wanted->prefix) &&
                        is_name(function->name + strlen(wanted->prefix), wanted->stem);
}

static bool has(const struct search *search, const char *prefix, const char *stem)
{
    struct wanted wanted = {prefix, stem, false};
    functions_each(search->symbols, match, &wanted);
    return wanted.is_found;
}

static bool is_jemalloc(const struct search *search, const char *prefix)
{
    return has(search, prefix, "sdallocx") || has(search, prefix, "dallocx") ||
           (is_usual_for_jemalloc(prefix) &&
            (search->has_slow_path || has(search, prefix, "free")));
}

/* One name proves little: any function may be called my_mallocx. A family can also free. */
bool families_find(struct families *families, const struct sym_elf *symbols,
                   const struct word_list *asked)
{
    *families = (struct families){0};
    struct search search = {.families = families, .asked = asked, .symbols = symbols};
    functions_each(symbols, take_function, &search);
    families->has_mimalloc |= search.has_mi_malloc && has(&search, "mi_", "free");
    /* CPython's serves only its objects, and is mostly inlined. The Python module sees those. */
    if (families->has_mimalloc && !search.has_malloc && has(&search, "", "PyObject_Malloc"))
        families->has_mimalloc = false;
    families->has_tcmalloc = search.has_tc_malloc && has(&search, "tc_", "free");
    bool is_branded = families->has_mimalloc || families->has_tcmalloc;
    families->is_well_known = is_branded || search.has_slow_path;
    for (size_t i = 0; i < search.suspects.list.count; i++) {
        if (is_jemalloc(&search, search.suspects.list.items[i])) {
            string_set_add(&families->prefixes, search.suspects.list.items[i]);
            families->is_well_known = true;
        }
    }
    string_set_clear(&search.suspects);
    if (search.has_malloc && has(&search, "", "free"))
        string_set_add(&families->prefixes, "");
    return is_branded || families->prefixes.list.count;
}

void families_clear(struct families *families)
{
    string_set_clear(&families->prefixes);
}

enum exp_function families_member(const struct families *families, const char *name)
{
    if (starts_with(name, "_Z"))
        return name[2] == 'n' || name[2] == 'd'
                   ? number_among(name, EXP_FIRST_OPERATOR, EXP_FIRST_MAPPING_CALL)
                   : EXP_FUNCTION_COUNT;
    if (*name == 'j' && is_name(name, names[EXP_FUNCTION_jemalloc_constructor]))
        return EXP_FUNCTION_jemalloc_constructor;
    enum exp_function number = EXP_FUNCTION_COUNT;
    if ((families->has_mimalloc && starts_with(name, "mi_")) ||
        (families->has_tcmalloc && starts_with(name, "tc_")))
        number = number_among(name, EXP_FIRST_BRANDED, EXP_FIRST_OPERATOR);
    const struct string_list *prefixes = &families->prefixes.list;
    for (size_t i = 0; number == EXP_FUNCTION_COUNT && i < prefixes->count; i++)
        if (starts_with(name, prefixes->items[i]))
            number = number_among(name + strlen(prefixes->items[i]), 0, EXP_FIRST_BRANDED);
    return number;
}

enum exp_function libc_member(const char *name)
{
    enum exp_function number = number_among(name, 0, EXP_FIRST_HELPER);
    return number != EXP_FUNCTION_COUNT
               ? number
               : number_among(name, EXP_FIRST_MAPPING_CALL, EXP_FUNCTION_COUNT);
}
