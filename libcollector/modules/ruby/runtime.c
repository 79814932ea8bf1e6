/* Ruby's frames, read from the current fiber's control frames, and its count of collections. */
#include "libcollector/modules/script/runtime.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/include/heap_observer.h"
#include "libcollector/modules/ruby/hidden.h"
#include "libcollector/modules/ruby/layouts.h"
#include "libcollector/modules/ruby/shutdown.h"
#include "libcollector/modules/ruby/vm.h"
#include "libcollector/modules/script/hash.h"
#include "libcollector/modules/script/stacks.h"

#include <dlfcn.h>

#pragma weak __heapledger_count_generations

/* Until script code has run, the virtual machine may be without its collector. */
static _Atomic bool has_started;

static const struct ruby_layout *layout;
static const void *const *vm_pointer;
static ptrdiff_t context_offset; /* from the thread pointer, and the same in all threads */

static const struct vm_context *current_context(void)
{
    const char *variable = (const char *)__builtin_thread_pointer() + context_offset;
    return *vm_pointer ? *(const struct vm_context *const *)variable : NULL;
}

static bool find_variables(const struct link_map *binary)
{
    /* Until 3.2 they are exported, unless Ruby is linked statically. */
    vm_pointer = &ruby_current_vm_ptr ? &ruby_current_vm_ptr : hidden_vm_pointer();
    const char *context = symbols_defines(binary, "ruby_current_ec")
                              ? dlsym(RTLD_DEFAULT, "ruby_current_ec")
                              : hidden_context_pointer();
    context_offset = context ? context - (const char *)__builtin_thread_pointer() : 0;
    return vm_pointer && context;
}

static size_t count_generations(void)
{
    size_t count = has_started && current_context() ? rb_gc_count() : 0;
    /* The very last free of the virtual machine comes after that of its collector. */
    return count <= UINT32_MAX ? count : 0;
}

static bool is_in_ruby(void)
{
    return current_context() && ruby_thread_has_gvl_p();
}

static bool attach(const struct link_map *binary, struct exp_text *version)
{
    if (!ruby_api_version)
        return false;
    script_add_version(version, (unsigned)ruby_api_version[0], (unsigned)ruby_api_version[1]);
    for (size_t i = 0; i < sizeof ruby_layouts / sizeof *ruby_layouts; i++)
        if (ruby_layouts[i].major == ruby_api_version[0] &&
            ruby_layouts[i].minor == ruby_api_version[1])
            layout = &ruby_layouts[i];
    if (!layout || !ruby_thread_has_gvl_p || !rb_iseq_line_no || !rb_iseq_label || !rb_iseq_path ||
        !find_variables(binary))
        return false;
    script_stacks_find_loop(binary, "rb_vm_exec");
    if (!symbols_came_late())
        ruby_shutdown_await_start(is_in_ruby);
    if (__heapledger_count_generations)
        __heapledger_count_generations(count_generations);
    return true;
}

/* 0 for a context that has ended. */
static size_t count_frames(const struct vm_context *context)
{
    size_t size = context->stack_size * sizeof(VALUE);
    size_t used = (uintptr_t)context->stack + size - (uintptr_t)context->frame;
    size_t frame_size = layout->frame_words * sizeof(VALUE);
    return context->frame && used <= size && used % frame_size == 0 ? used / frame_size : 0;
}

/* Where rb_vm_exec is hidden, the function that it calls will do: each instruction of a script is
 * an address in that function. */
static void find_loop(const struct vm_code *code)
{
    static _Atomic bool has_looked;
    uintptr_t start;
    size_t size;
    if (rb_vm_exec || has_looked)
        return;
    has_looked = true;
    if (hidden_function_around(code->body->instructions[0], &start, &size))
        script_stacks_set_loop(start, size);
}

static void walk(struct script_walk *found)
{
    const struct vm_context *context = current_context();
    size_t count = context ? count_frames(context) : 0;
    /* Without the lock, or during a collection, objects may be on the move. */
    if (count < 2 || !ruby_thread_has_gvl_p() || rb_during_gc())
        return;
    if (!has_started)
        has_started = true;
    ruby_shutdown_prepare();
    /* The outermost frame is a dummy. */
    for (size_t left = count - 1; left > 0; left = script_walk_shorten(found, left - 1)) {
        const struct vm_frame *frame =
            (const struct vm_frame *)(context->frame + (count - 1 - left) * layout->frame_words);
        VALUE flags = *frame->environment;
        if (frame->code && frame->pc && !(flags & VM_FRAME_IS_NATIVE))
            script_walk_add(found, frame->code, frame->pc, flags & VM_FRAME_IS_ENTRY);
    }
    if (found->count)
        find_loop(found->frames[0].function);
}

static uint32_t line_of(const struct script_frame *frame)
{
    const struct vm_code *code = frame->function;
    size_t next = (size_t)((const VALUE *)frame->position - code->body->instructions);
    /* Compiled code leaves an old value there until its first call. */
    int line = (int)rb_iseq_line_no(code, next && next <= code->body->size ? next - 1 : 0);
    /* Template engines evaluate their preambles at lines below 1. */
    return line > 0 ? (uint32_t)line : 0;
}

/* A core method that happens to be written in Ruby is no place for an allocation. */
static bool is_built_in(struct ruby_bytes path)
{
    static const char prefix[] = "<internal:";
    return path.length >= strlen(prefix) && memcmp(path.start, prefix, strlen(prefix)) == 0;
}

static uint64_t key(const struct script_frame *frame)
{
    struct ruby_bytes path = ruby_bytes_of(layout, rb_iseq_path(frame->function));
    if (is_built_in(path))
        return 0;
    struct ruby_bytes label = ruby_bytes_of(layout, rb_iseq_label(frame->function));
    return hash_bytes(hash_bytes(line_of(frame), path.start, path.length), label.start,
                      label.length);
}

/* The name has no class, because finding that allocates. */
static uint32_t describe(const struct script_frame *frame, struct exp_text *function,
                         struct exp_text *file)
{
    struct ruby_bytes label = ruby_bytes_of(layout, rb_iseq_label(frame->function));
    struct ruby_bytes path = ruby_bytes_of(layout, rb_iseq_path(frame->function));
    exp_text_add_bytes(function, label.start, label.length);
    exp_text_add_bytes(file, path.start, path.length);
    return line_of(frame);
}

static const char *pools(void)
{
    return "Ruby keeps objects, short strings and short arrays in its own pages, which are under "
           "--kind mmap; malloc sees only what does not fit there";
}

const struct script_runtime script_runtime = {
    .name = "ruby",
    .language = "Ruby",
    .symbol = "rb_gc_count",
    .remedy = "run the script under a release of Ruby 3.1 to 4.0",
    .attach = attach,
    /* A thread's pointer to its context outlives the context, and the virtual machine. */
    .needs_loop = true,
    .walk = walk,
    .key = key,
    .describe = describe,
    .pools = pools,
};
