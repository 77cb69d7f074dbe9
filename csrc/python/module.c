#define DEFINES_NUMPY_API
#include "python/module.h"

#include "core/copy.h"
#include "python/allocator.h"
#include "python/arguments.h"
#include "python/dlpack.h"
#include "python/errors.h"
#include "python/node_call.h"

/* The pool and the cache belong to the process, so importing the module again shares them. */
static bool init_process(void) {
    static bool engine_ready, ready;
    if (!engine_ready)
        engine_init();
    engine_ready = true;
    ready = ready || (settings_init() && errors_init() && arguments_init() && allocator_init() &&
                      dlpack_init() && node_call_init());
    return ready;
}

static int exec_module(PyObject *module) {
    if (PyArray_ImportNumPyAPI() < 0 || !init_process())
        return -1;
    PyMethodDef *tables[] = {array_functions, node_functions, shape_functions, settings_functions};
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return -1;
    if (PyModule_AddType(module, &PreparedNodeType) < 0 ||
        PyModule_AddType(module, &ProgramType) < 0 ||
        PyModule_AddObjectRef(module, "SplitError", SplitError) < 0)
        return -1;
    return PyModule_AddObjectRef(module, "SplitTypeError", SplitTypeError);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)exec_module},
    {Py_mod_multiple_interpreters, Py_MOD_MULTIPLE_INTERPRETERS_NOT_SUPPORTED},
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
    {0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "onnxsplit._core",
    .m_doc = "The ONNX rules and the copy engine.",
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
