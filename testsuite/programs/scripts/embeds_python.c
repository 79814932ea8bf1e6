/* Usage: embeds_python SCRIPT. Runs it in a subinterpreter, and again after a second start. */
#include <Python.h>

/* This makes the program hold the library's variable. */
PyTypeObject *volatile code_type;

int main(int count, char **arguments)
{
    code_type = &PyCode_Type;
    for (int round = 0; round < 2 && count == 2; round++) {
        Py_Initialize();
        PyThreadState *first = PyThreadState_Get(), *further = round ? NULL : Py_NewInterpreter();
        if (PyRun_SimpleFileEx(fopen(arguments[1], "r"), arguments[1], 1) != 0)
            return 1;
        if (further)
            Py_EndInterpreter(further);
        PyThreadState_Swap(first);
        Py_Finalize();
    }
    return 0;
}
