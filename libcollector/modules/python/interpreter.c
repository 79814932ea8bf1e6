#include "libcollector/modules/python/interpreter.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/include/decimal.h"

struct python python;

/* The text is like "3.14.2 free-threading build (main, ...". */
static const struct python_layout *layout_for(const char *text, struct exp_text *version)
{
    size_t length = strcspn(text, " ");
    exp_text_add_bytes(version, text, length);
    /* Structures change until the first release candidate. */
    bool is_early = strcspn(text, "ab") < length;
    if (strncmp(text, "3.", 2) != 0 || is_early)
        return NULL;
    bool is_free_threaded = strstr(text, "free-threading build");
    for (size_t i = 0; i < sizeof python_layouts / sizeof *python_layouts; i++)
        if (python_layouts[i].minor == decimal_value(text + 2) &&
            python_layouts[i].is_free_threaded == is_free_threaded)
            return &python_layouts[i];
    return NULL;
}

static bool find_functions(const struct link_map *binary, struct python *found)
{
    bool is_complete = true;
#define FIND(member, name) is_complete &= !!(found->member = symbols_in(binary, name).address)
    bool has_public_names = found->layout.minor >= 13;
    FIND(is_initialized, "Py_IsInitialized");
    FIND(is_finalizing, has_public_names ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    FIND(state_of_thread, "PyGILState_GetThisThreadState");
    FIND(running_state,
         has_public_names ? "PyThreadState_GetUnchecked" : "_PyThreadState_UncheckedGet");
    FIND(main_interpreter, "PyInterpreterState_Main");
    FIND(newest_interpreter, "PyInterpreterState_Head");
    FIND(string_length, "PyUnicode_GetLength");
    FIND(string_character, "PyUnicode_ReadChar");
    FIND(allocator_name, "_PyMem_GetCurrentAllocatorName");
    FIND(get_allocator, "PyMem_GetAllocator");
    FIND(set_allocator, "PyMem_SetAllocator");
    FIND(code_type, "PyCode_Type");
#undef FIND
    /* A program that uses a library's variable has the copy that counts. */
    char *copy = symbols_in(_r_debug.r_map, "PyCode_Type").address;
    found->code_type = copy ? copy : found->code_type;
    return is_complete;
}

bool python_find(const struct link_map *binary, struct exp_text *version)
{
    const char *(*get_version)(void) = symbols_in(binary, "Py_GetVersion").address;
    const struct python_layout *layout = get_version ? layout_for(get_version(), version) : NULL;
    if (!layout)
        return false;
    struct python found = {.layout = *layout};
    if (!find_functions(binary, &found) ||
        *(ssize_t *)(found.code_type + layout->type.instance_size) != layout->code.instance_size)
        return false;
    python = found;
    return true;
}
