#include "analyzer/symbols/names.h"

#include <stdlib.h>
#include <string.h>

static bool is_clone_suffix(const char *text)
{
    static const char *const kinds[] = {"cold", "part",   "constprop", "isra",        "lto_priv",
                                        "llvm", "__uniq", "__part",    "specialized", "localalias"};
    size_t length = strcspn(text, ".@");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strlen(kinds[i]) == length && memcmp(kinds[i], text, length) == 0)
            return true;
    return false;
}

size_t sym_base_length(const char *symbol)
{
    size_t length = symbol[0] != '\0';
    while (symbol[length] && symbol[length] != '@' &&
           !(symbol[length] == '.' && is_clone_suffix(symbol + length + 1)))
        length++;
    /* LLVM numbers the local functions of one name: `parse.12`. Rust's have `..` for `::`. */
    size_t stem = strcspn(symbol, ".");
    while (symbol[stem] && symbol[stem + 1] == '.')
        stem += 2 + strcspn(symbol + stem + 2, ".");
    if (stem > 0 && stem + 1 < length &&
        stem + 1 + strspn(symbol + stem + 1, "0123456789") == length)
        return stem;
    return length;
}

const char *sym_readable_name(struct sym_store *store, const char *symbol)
{
    char *base = mem_substring(symbol, sym_base_length(symbol));
    char *demangled = sym_demangle(base, SYM_READABLE);
    const char *readable = string_set_intern(&store->strings, demangled);
    if (sym_is_mangled(base) && !sym_mangled_name(store, readable))
        id_map_put(&store->symbols, (uintptr_t)readable,
                   (uintptr_t)string_set_intern(&store->strings, base));
    free(demangled);
    free(base);
    return readable;
}

const char *sym_mangled_name(const struct sym_store *store, const char *readable)
{
    return (const char *)(uintptr_t)id_map_get(&store->symbols, (uintptr_t)readable);
}
