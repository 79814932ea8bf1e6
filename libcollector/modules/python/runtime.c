/* CPython's frames, read from its internal structures. The public frame objects are made on demand,
 * which allocates and can start the garbage collector. */
#define Py_BUILD_CORE_MODULE
#ifndef NDEBUG
#define NDEBUG
#endif
#include <Python.h>

#include "libcollector/modules/script/hash.h"
#include "libcollector/modules/script/runtime.h"

#pragma weak Py_GetVersion

#if PY_VERSION_HEX >= 0x030b0000 && PY_VERSION_HEX < 0x030e0000 && !defined(Py_GIL_DISABLED)
#include <internal/pycore_frame.h>
#include <internal/pycore_pymem.h>

#pragma weak Py_Version
#pragma weak PyCode_Type
#pragma weak PyCode_Addr2Line
#pragma weak PyGILState_GetThisThreadState
#pragma weak _PyEval_EvalFrameDefault
#pragma weak _PyMem_GetCurrentAllocatorName

#if PY_VERSION_HEX >= 0x030d0000
#pragma weak Py_IsFinalizing
#define IS_FINALIZING() Py_IsFinalizing()
#define FRAME_CODE(frame) ((PyCodeObject *)(frame)->f_executable)
#define FRAME_POSITION(frame) ((frame)->instr_ptr)
#else
#pragma weak _Py_IsFinalizing
#define IS_FINALIZING() _Py_IsFinalizing()
#define FRAME_CODE(frame) ((frame)->f_code)
#define FRAME_POSITION(frame) ((frame)->prev_instr)
#endif

#if PY_VERSION_HEX >= 0x030c0000
#define FRAME_IS_SHIM(frame) ((frame)->owner == FRAME_OWNED_BY_CSTACK)
#define FRAME_IS_ENTRY(frame) (!(frame)->previous || FRAME_IS_SHIM((frame)->previous))
#else
#define FRAME_IS_SHIM(frame) false
#define FRAME_IS_ENTRY(frame) ((frame)->is_entry)
#endif

/* The frames are a list, whose far end is not worth more steps than these past the depth. */
enum { MAX_OUTER_STEPS = 4096, DEATH_COUNTERS = 1024 };

/* A code object is known by its address and by how many have died at addresses like it. */
static uint32_t deaths[DEATH_COUNTERS];
static destructor destroy_code;

static uint32_t *deaths_at(const void *code)
{
    return &deaths[(uintptr_t)code / 16 % DEATH_COUNTERS];
}

static void count_death(PyObject *code)
{
    __atomic_add_fetch(deaths_at(code), 1, __ATOMIC_RELAXED);
    destroy_code(code);
}

static enum script_presence attach(void)
{
    if (!Py_GetVersion)
        return SCRIPT_ABSENT;
    /* The size tells builds with another object header, such as free-threaded ones. */
    if (!&Py_Version || Py_Version >> 16 != PY_VERSION_HEX >> 16 ||
        PyCode_Type.tp_basicsize != offsetof(PyCodeObject, co_code_adaptive))
        return SCRIPT_OTHER_BUILD;
    if (!destroy_code) {
        destroy_code = PyCode_Type.tp_dealloc;
        __atomic_store_n(&PyCode_Type.tp_dealloc, count_death, __ATOMIC_RELEASE);
    }
    return SCRIPT_PRESENT;
}

/* Finalization frees the state of a daemon thread that may be here without the GIL, though not its
 * frames. So what was read from the state counts only if that had not begun afterwards. */
static _PyInterpreterFrame *innermost_frame(void)
{
    const PyThreadState *state = IS_FINALIZING() ? NULL : PyGILState_GetThisThreadState();
    if (!state)
        return NULL;
#if PY_VERSION_HEX >= 0x030d0000
    _PyInterpreterFrame *frame = __atomic_load_n(&state->current_frame, __ATOMIC_ACQUIRE);
    return IS_FINALIZING() ? NULL : frame;
#else
    const _PyCFrame *run = __atomic_load_n(&state->cframe, __ATOMIC_ACQUIRE);
    return IS_FINALIZING() || !run ? NULL : run->current_frame;
#endif
}

static void walk(struct script_walk *found)
{
    size_t steps = found->depth + MAX_OUTER_STEPS;
    for (_PyInterpreterFrame *frame = innermost_frame(); frame; frame = frame->previous) {
        if (FRAME_IS_SHIM(frame))
            continue;
        if (steps-- == 0) {
            script_walk_skip(found);
            return;
        }
        /* A frame that is being torn down may be linked still. */
        bool is_shown = Py_REFCNT(FRAME_CODE(frame)) > 0 && !_PyFrame_IsIncomplete(frame);
        script_walk_add(found, is_shown ? FRAME_CODE(frame) : NULL, FRAME_POSITION(frame),
                        FRAME_IS_ENTRY(frame));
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

static void add_character(struct exp_text *text, Py_UCS4 character)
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
static void add_string(struct exp_text *text, PyObject *string)
{
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(string) && !text->overflowed; i++)
        add_character(text, PyUnicode_READ_CHAR(string, i));
}

static uint32_t describe(const struct script_frame *frame, struct exp_text *function,
                         struct exp_text *file)
{
    PyCodeObject *code = (PyCodeObject *)frame->function;
    add_string(function, code->co_qualname);
    add_string(file, code->co_filename);
    int line =
        PyCode_Addr2Line(code, (int)((const char *)frame->position - code->co_code_adaptive));
    return (uint32_t)(line > 0 ? line : code->co_firstlineno);
}

static const char *pools(void)
{
    const char *allocator =
        _PyMem_GetCurrentAllocatorName ? _PyMem_GetCurrentAllocatorName() : NULL;
    if (allocator && strncmp(allocator, "malloc", strlen("malloc")) == 0)
        return "Python frees most objects as it exits, so look at the peak for what a script "
               "keeps. "
               "It also reuses a few freed floats, tuples, lists and dicts without malloc";
    return "Python's own pools hide objects of up to 512 bytes, because PYTHONMALLOC=malloc is not "
           "in effect (-E and -I ignore it); the pools are under --kind mmap";
}

#define READER                                                                  \
    .loop = (void (*)(void))_PyEval_EvalFrameDefault, .walk = walk, .key = key, \
    .describe = describe, .pools = pools

#else /* The frames of this version are not known. */

static enum script_presence attach(void)
{
    return Py_GetVersion ? SCRIPT_OTHER_BUILD : SCRIPT_ABSENT;
}

#define READER
#endif

const struct script_runtime script_runtime = {
    .name = "python",
    .built_for = "Python " SCRIPT_VERSION(PY_MAJOR_VERSION, PY_MINOR_VERSION),
    .attach = attach,
    READER};
