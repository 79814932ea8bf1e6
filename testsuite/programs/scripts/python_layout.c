/* Prints the row of layouts.h that Python's headers call for, and fails unless the table has it. */
#define Py_BUILD_CORE_MODULE
#include <Python.h>

#include "libcollector/modules/python/layouts.h"

#include <stddef.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

#define STATE(member) offsetof(PyThreadState, member)
#define FRAME(member) offsetof(_PyInterpreterFrame, member)
#define CODE(member) offsetof(PyCodeObject, member)

static void add_frames(struct python_layout *row)
{
#if PY_MINOR_VERSION <= 10
    row->state.frame = STATE(frame);
    row->frame.previous = offsetof(PyFrameObject, f_back);
    row->frame.code = offsetof(PyFrameObject, f_code);
    row->frame.position = offsetof(PyFrameObject, f_lasti);
#else
    _Static_assert((int)FRAME_OWNED_BY_GENERATOR == PYTHON_GENERATORS_FRAME, "owner");
    _Static_assert((int)FRAME_OWNED_BY_FRAME_OBJECT + 1 == PYTHON_FIRST_SHIM_OWNER, "owner");
    row->frame.previous = FRAME(previous);
    row->frame.owner = FRAME(owner);
#if PY_MINOR_VERSION <= 12
    row->state.run = STATE(cframe);
    row->state.frame = offsetof(_PyCFrame, current_frame);
    row->frame.code = FRAME(f_code);
    row->frame.position = FRAME(prev_instr);
#else
    row->state.frame = STATE(current_frame);
    row->frame.code = FRAME(f_executable);
    row->frame.position = FRAME(instr_ptr);
#endif
#endif
#if PY_MINOR_VERSION == 11
    row->frame.is_entry = FRAME(is_entry);
#endif
#if PY_MINOR_VERSION >= 14
    _Static_assert((Py_TAG_BITS & ~PYTHON_POINTER_TAGS) == 0, "tags");
#endif
}

static void add_code(struct python_layout *row)
{
    row->code.file = CODE(co_filename);
    row->code.first_line = CODE(co_firstlineno);
#if PY_MINOR_VERSION == 9
    row->code.lines = CODE(co_lnotab);
#else
    row->code.lines = CODE(co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
    row->code.instance_size = sizeof(PyCodeObject);
    row->code.name = CODE(co_name);
#else
    row->code.instance_size = row->code.instructions = CODE(co_code_adaptive);
    row->code.name = CODE(co_qualname);
    row->code.first_traceable = CODE(_co_firsttraceable);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    _Static_assert(offsetof(_PyCodeArray, entries) == sizeof(void *), "copies");
    row->frame.copy = FRAME(tlbc_index);
    row->code.copies = CODE(co_tlbc);
#endif
}

int main(void)
{
    struct python_layout row = {
        .minor = PY_MINOR_VERSION,
        .object = {offsetof(PyObject, ob_type), offsetof(PyVarObject, ob_size),
                   offsetof(PyBytesObject, ob_sval)},
        .type = {offsetof(PyTypeObject, tp_basicsize), offsetof(PyTypeObject, tp_dealloc)}};
#ifdef Py_GIL_DISABLED
    row.is_free_threaded = 1;
#endif
    add_frames(&row);
    add_code(&row);
    printf("    {%d, %d, {%d, %d, %d}, {%d, %d}, {%d, %d}, ", row.minor, row.is_free_threaded,
           row.object.type, row.object.size, row.object.bytes, row.type.instance_size,
           row.type.destructor, row.state.run, row.state.frame);
    printf("{%d, %d, %d, %d, %d, %d}, ", row.frame.previous, row.frame.code, row.frame.position,
           row.frame.owner, row.frame.is_entry, row.frame.copy);
    printf("{%d, %d, %d, %d, %d, %d, %d, %d}},\n", row.code.instance_size, row.code.file,
           row.code.name, row.code.first_line, row.code.lines, row.code.instructions,
           row.code.first_traceable, row.code.copies);
    for (size_t i = 0; i < sizeof python_layouts / sizeof *python_layouts; i++)
        if (memcmp(&python_layouts[i], &row, sizeof row) == 0)
            return 0;
    return 1;
}
