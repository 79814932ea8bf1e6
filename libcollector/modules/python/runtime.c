/* CPython's frames, read from its internal structures. The public frame objects are made on demand,
 * which allocates and can start the garbage collector. A frame's function is a code object, and its
 * position a byte offset in that. */
#include "libcollector/modules/script/runtime.h"

#include "libcollector/modules/python/allocator.h"
#include "libcollector/modules/python/interpreter.h"
#include "libcollector/modules/python/lines.h"
#include "libcollector/modules/script/hash.h"
#include "libcollector/modules/script/stacks.h"

#pragma weak __heapledger_is_in_wrapper

#define LOOP "_PyEval_EvalFrameDefault"

/* The frames are a list, whose far end is not worth more steps than these past the depth. */
enum { MAX_OUTER_STEPS = 4096, DEATH_COUNTERS = 1024, INSTRUCTION_SIZE = 2 };

typedef void destructor(void *object);

/* A code object is known by its address and by how many have died at addresses like it. */
static uint32_t deaths[DEATH_COUNTERS];
static destructor *destroy_code;

static uint32_t *deaths_at(const void *code)
{
    return &deaths[(uintptr_t)code / 16 % DEATH_COUNTERS];
}

static void count_death(void *code)
{
    __atomic_add_fetch(deaths_at(code), 1, __ATOMIC_RELAXED);
    destroy_code(code);
}

static bool attach(const struct link_map *binary, struct exp_text *version)
{
    if (!python_find(binary, version))
        return false;
    destructor **slot = &PYTHON_FIELD(destructor *, python.code_type, type.destructor);
    if (*slot != count_death) {
        /* An earlier library's code objects have vanished with it. */
        for (size_t i = 0; destroy_code && i < DEATH_COUNTERS; i++)
            deaths[i]++;
        destroy_code = *slot;
        __atomic_store_n(slot, count_death, __ATOMIC_RELEASE);
    }
    script_stacks_find_loop(binary, LOOP);
    python_allocator_attach();
    return true;
}

/* Until 3.11, a thread's state is the first that it had, also while it runs a subinterpreter. The
 * running state is that of whoever holds the GIL, as the caller of Python's allocator must. */
static const char *current_state(void)
{
    return python.layout.minor <= 11 && python.newest_interpreter() != python.main_interpreter() &&
                   __heapledger_is_in_wrapper && __heapledger_is_in_wrapper()
               ? python.running_state()
               : python.state_of_thread();
}

static const char *pointer_at(const char *start, uint16_t offset)
{
    return __atomic_load_n((const char *const *)(start + offset), __ATOMIC_ACQUIRE);
}

/* Finalization frees the state of a daemon thread that may be here without the GIL, though not its
 * frames. So what was read from the state counts only if that had not begun afterwards. */
static const char *innermost_frame(void)
{
    const char *holder = python_allocator_follow() ? NULL : current_state();
    if (holder && python.layout.state.run) {
        holder = pointer_at(holder, python.layout.state.run);
        holder = python.is_finalizing() ? NULL : holder;
    }
    const char *frame = holder ? pointer_at(holder, python.layout.state.frame) : NULL;
    return python.is_finalizing() ? NULL : frame;
}

/* Until 3.10, frames are objects, and each has a run of the loop to itself. */
static void add_frame_object(struct script_walk *found, const char *frame)
{
    intptr_t position = PYTHON_FIELD(int, frame, frame.position);
    script_walk_add(found, PYTHON_FIELD(void *, frame, frame.code),
                    (void *)(python.layout.minor == 9 ? position : position * INSTRUCTION_SIZE),
                    true);
}

/* From 3.12, one stands under the frames of each run of the loop. */
static bool is_shim(const char *frame)
{
    return python.layout.frame.owner &&
           PYTHON_FIELD(char, frame, frame.owner) >= PYTHON_FIRST_SHIM_OWNER;
}

static bool is_entry(const char *frame)
{
    if (python.layout.frame.is_entry)
        return PYTHON_FIELD(bool, frame, frame.is_entry);
    const char *previous = PYTHON_FIELD(char *, frame, frame.previous);
    return !previous || is_shim(previous);
}

static const char *instructions_of(const char *frame, const char *code)
{
    if (!python.layout.code.copies)
        return code + python.layout.code.instructions;
    const char *const *copies = (const char *const *)pointer_at(code, python.layout.code.copies);
    return copies[1 + PYTHON_FIELD(int32_t, frame, frame.copy)];
}

/* Until 3.12, a frame that is being torn down may be linked still. The count comes first. */
static bool is_alive(const char *code)
{
    return code && (python.layout.minor > 12 || *(const uint32_t *)code) &&
           PYTHON_FIELD(char *, code, object.type) == python.code_type;
}

static void add_frame(struct script_walk *found, const char *frame)
{
    const char *code = (const char *)(PYTHON_FIELD(uintptr_t, frame, frame.code) &
                                      ~(uintptr_t)PYTHON_POINTER_TAGS);
    intptr_t position = 0;
    bool is_shown = is_alive(code);
    if (is_shown) {
        position = PYTHON_FIELD(char *, frame, frame.position) - instructions_of(frame, code);
        /* What a call allocates before its first line is for the caller's. */
        is_shown = position / INSTRUCTION_SIZE >= PYTHON_FIELD(int, code, code.first_traceable) ||
                   PYTHON_FIELD(char, frame, frame.owner) == PYTHON_GENERATORS_FRAME;
    }
    script_walk_add(found, is_shown ? code : NULL, (void *)position, is_entry(frame));
}

static const char *past_shims(const char *frame)
{
    while (frame && is_shim(frame))
        frame = PYTHON_FIELD(char *, frame, frame.previous);
    return frame;
}

static const char *caller_of(const char *frame)
{
    return past_shims(PYTHON_FIELD(char *, frame, frame.previous));
}

/* For a walk that is full: the next frame that it would keep, or NULL if the far end is too far.
 * Following the links costs much less than reading the frames. */
static const char *pass_over_middle(struct script_walk *found, const char *frame)
{
    size_t kept = script_outer_share(found->depth), left = 0;
    const char *first_kept = frame;
    for (; frame && left < MAX_OUTER_STEPS; frame = caller_of(frame))
        if (++left > kept)
            first_kept = caller_of(first_kept);
    if (frame || left > kept)
        script_walk_skip(found);
    return frame ? NULL : first_kept;
}

static void walk(struct script_walk *found)
{
    for (const char *frame = past_shims(innermost_frame()); frame;) {
        if (python.layout.frame.owner)
            add_frame(found, frame);
        else
            add_frame_object(found, frame);
        frame = caller_of(frame);
        if (script_walk_is_full(found) && !found->outer_count)
            frame = pass_over_middle(found, frame);
    }
}

static uint64_t key(const struct script_frame *frame)
{
    if (!frame->function)
        return 0;
    uint64_t life = __atomic_load_n(deaths_at(frame->function), __ATOMIC_RELAXED);
    return hash_word((uintptr_t)frame->function + (life << 48 | life >> 16),
                     (uintptr_t)frame->position);
}

static void add_character(struct exp_text *text, uint32_t character)
{
    /* A lone low surrogate stands for a byte of a file's name that was not UTF-8. */
    bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
    size_t length = is_byte ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = length; i-- > 1; character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(is_byte ? character : (0xff00U >> length) | character);
    exp_text_add_bytes(text, bytes, length);
}

/* PyUnicode_AsUTF8 would allocate. */
static void add_string(struct exp_text *text, const void *string)
{
    ssize_t length = python.string_length(string);
    for (ssize_t i = 0; i < length && !text->overflowed; i++)
        add_character(text, python.string_character(string, i));
}

static uint32_t describe(const struct script_frame *frame, struct exp_text *function,
                         struct exp_text *file)
{
    add_string(function, PYTHON_FIELD(void *, frame->function, code.name));
    add_string(file, PYTHON_FIELD(void *, frame->function, code.file));
    return python_line_at(frame->function, (intptr_t)frame->position);
}

static const char *pools(void)
{
    return python_allocator_is_wrapped()
               ? "Python reuses freed tuples, lists, dicts and numbers, which count for the line "
                 "that "
                 "first allocated them; the list or dict that holds them is at the right line"
               : "Python's objects come from an allocator that the program has put in, so small "
                 "ones may be hidden; look for its pools under --kind mmap";
}

const struct script_runtime script_runtime = {
    .name = "python",
    .language = "Python",
    .symbol = "Py_GetVersion",
    .remedy = "run the script under a release of CPython 3.9 to 3.15",
    .reads_plug_in = true,
    .attach = attach,
    .walk = walk,
    .key = key,
    .describe = describe,
    .pools = pools,
};
