#include "analyzer/symbols/names.h"

#include <demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* Back references let a short symbol stand for a name of any length. */
enum { MAX_NAME_LENGTH = 64 * 1024 };

/* Return types are dropped so that every name starts with the function's scope. */
enum { DEMANGLE_OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP };

struct demangled {
    jmp_buf too_long;
    size_t length;
    char text[MAX_NAME_LENGTH + 1];
};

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
    /* LLVM numbers the local functions of one name: `parse.12`. */
    size_t stem = strcspn(symbol, ".");
    if (stem > 0 && stem + 1 < length &&
        stem + 1 + strspn(symbol + stem + 1, "0123456789") == length)
        return stem;
    return length;
}

bool sym_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangled *name = context;
    if (length > MAX_NAME_LENGTH - name->length)
        longjmp(name->too_long, 1);
    memcpy(name->text + name->length, piece, length);
    name->length += length;
    name->text[name->length] = '\0';
}

static bool demangle(const char *symbol, struct demangled *name)
{
    if (setjmp(name->too_long))
        return false;
    /* Rust first: its older symbols are valid C++ ones too. */
    name->length = 0;
    if (rust_demangle_callback(symbol, DEMANGLE_OPTIONS, append_piece, name))
        return name->length > 0;
    name->length = 0;
    return cplus_demangle_v3_callback(symbol, DEMANGLE_OPTIONS, append_piece, name) &&
           name->length > 0;
}

const char *sym_readable_name(struct sym_store *store, const char *symbol)
{
    char *base = mem_substring(symbol, sym_base_length(symbol));
    struct demangled name;
    const char *readable = string_set_intern(
        &store->strings, sym_is_mangled(base) && demangle(base, &name) ? name.text : base);
    free(base);
    return readable;
}
