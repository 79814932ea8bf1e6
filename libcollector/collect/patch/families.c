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

struct search {
    struct families *families;
    const struct word_list *asked;
    bool has_malloc, has_free;
};

static bool is_wanted_prefix(const struct search *search, const char *prefix)
{
    for (size_t i = 0; i < search->asked->count; i++)
        if (strcmp(prefix, search->asked->items[i]) == 0)
            return true;
    return false;
}

/* `stem` is where "malloc" stands in the name. Only jemalloc has a mallocx, whatever its prefix. */
static void take_prefix(struct search *search, const char *name, const char *stem)
{
    bool is_jemalloc = is_name(stem, "mallocx");
    if (!is_jemalloc && !is_name(stem, "malloc"))
        return;
    char *prefix = mem_substring(name, (size_t)(stem - name));
    is_jemalloc |= strcmp(prefix, "je_") == 0 || strcmp(prefix, "_rjem_") == 0;
    search->families->is_well_known |= is_jemalloc;
    search->has_malloc |= !*prefix;
    if (is_jemalloc || is_wanted_prefix(search, prefix))
        string_set_add(&search->families->prefixes, prefix);
    free(prefix);
}

static void take_function(void *context, const struct function *function)
{
    struct search *search = context;
    struct families *families = search->families;
    const char *name = function->name;
    search->has_free |= *name == 'f' && is_name(name, "free");
    /* Most of a large program's names, and long ones. */
    const char *stem =
        *name == '_' && (name[1] == 'Z' || name[1] == 'R') ? NULL : strstr(name, "malloc");
    if (!stem)
        return;
    if (number_among(name, EXP_FIRST_BRANDED, EXP_FIRST_OPERATOR) != EXP_FUNCTION_COUNT)
        *(*name == 'm' ? &families->has_mimalloc : &families->has_tcmalloc) = true;
    families->has_mimalloc |= starts_with(name, "_mi_malloc_generic");
    families->is_well_known |= is_slow_path(name);
    families->is_sanitizers |= strstr(name, "__interceptor_malloc") != NULL;
    for (; stem; stem = strstr(stem + 1, "malloc"))
        take_prefix(search, name, stem);
}

bool families_find(struct families *families, const struct sym_elf *symbols,
                   const struct word_list *asked)
{
    *families = (struct families){0};
    struct search search = {.families = families, .asked = asked};
    functions_each(symbols, take_function, &search);
    bool is_branded = families->has_mimalloc || families->has_tcmalloc;
    families->is_well_known |= is_branded;
    if (search.has_malloc && search.has_free)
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
