#include "analyzer/model/script_stacks.h"

#include "analyzer/model/foreign_paths.h"
#include "experiments/base/memory.h"

#include <fnmatch.h>

enum frame_sign { SIGN_UNKNOWN, SIGN_NONE, SIGN_INTERPRETER, SIGN_LOADER, SIGN_OWN_CODE };

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const char *interpreter_in(const char *path)
{
    static const struct {
        const char *name, *pattern;
    } interpreters[] = {
        {"perl", "@(perl*([0-9.])|libperl.so*)"},
        {"ruby", "@(ruby*([0-9.])|libruby*.so*)"},
        {"python", "@(python*([0-9.])?([dmt])|libpython*.so*)"},
        {"the JVM", "@(java|libjvm.so|libjli.so|libjava.so)"},
        {"node", "@(node?(js)|libnode.so*)"},
        {"Erlang", "beam?(.*)"},
    };
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (matches(interpreters[i].pattern, basename(path)))
            return interpreters[i].name;
    return NULL;
}

static const char *frame_interpreter(const struct call_tree *tree, const struct frame *frame)
{
    return frame->type == FRAME_CODE ? interpreter_in(tree->objects[frame->object].path) : NULL;
}

const char *stack_interpreter(const struct call_tree *tree, uint32_t stack)
{
    const char *name = NULL;
    for (; stack && !name; stack = tree->nodes[stack].caller)
        name = frame_interpreter(tree, stack_frame(tree, stack));
    return name;
}

bool file_is_import_machinery(const char *file)
{
    static const char *const patterns[] = {
        "<frozen importlib.*", "<frozen zipimport>",
        "<frozen runpy>",      "*/importlib/__init__.py",
        "*/runpy.py",          "*/core_ext/kernel_require.rb*",
        "*/bundled_gems.rb",   "node:internal/@(bootstrap|main|modules)/*",
    };
    for (size_t i = 0; file && i < COUNT_OF(patterns); i++)
        if (matches(patterns[i], file))
            return true;
    return false;
}

static enum frame_sign java_sign(const char *method)
{
    if (!matches("@(java|javax|jdk|sun|com.sun).*", method))
        return SIGN_OWN_CODE;
    return matches("@(java.lang.ClassLoader.loadClass|java.lang.invoke.MethodHandleNatives.|"
                   "sun.launcher.|com.sun.tools.javac.launcher.)*",
                   method)
               ? SIGN_LOADER
               : SIGN_NONE;
}

/* A whole program runs under `python -m`, and under a gem's command, which is loaded from a file
 * without an ending. */
static enum frame_sign script_sign(const struct frame *frame)
{
    if (file_is_import_machinery(frame->file))
        return strstr(frame->file, "runpy") ? SIGN_NONE : SIGN_LOADER;
    if (frame->file && !matches("[<(]*", frame->file) && !path_is_foreign(frame->file))
        return SIGN_OWN_CODE;
    bool loads = strcmp(frame->name, "(require)") == 0 ||
                 (strcmp(frame->name, "<top (required)>") == 0 && matches("*.rb", frame->file)) ||
                 matches("<frozen getpath>", frame->file);
    return loads ? SIGN_LOADER : SIGN_NONE;
}

static enum frame_sign sign_of(const struct call_tree *tree, struct frame *frame)
{
    if (frame->sign == SIGN_UNKNOWN)
        frame->sign = frame_has_role(frame, "java")    ? java_sign(frame->name)
                      : frame_is_script(frame)         ? script_sign(frame)
                      : frame_interpreter(tree, frame) ? SIGN_INTERPRETER
                                                       : SIGN_NONE;
    return frame->sign;
}

/* The user's own code is at work even if it was imported, so the innermost sign decides. */
enum stack_part stack_part_of(struct call_tree *tree, uint32_t stack)
{
    bool has_script = stack_has_script(tree, stack);
    for (; stack && stack_has_script(tree, stack) == has_script;
         stack = tree->nodes[stack].caller) {
        enum frame_sign sign = sign_of(tree, stack_frame(tree, stack));
        if (sign == SIGN_LOADER)
            return PART_LOADING;
        if (sign == SIGN_OWN_CODE)
            return PART_SCRIPT;
        if (sign == SIGN_INTERPRETER && !has_script)
            return PART_RUNTIME;
    }
    return has_script ? PART_LIBRARY : PART_NATIVE;
}
