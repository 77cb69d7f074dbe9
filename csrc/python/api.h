/* CPython and NumPy, set up the same way for every file. Include it first. */
#ifndef ONNXSPLIT_API_H
#define ONNXSPLIT_API_H

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_5_API_VERSION
#define NPY_TARGET_VERSION NPY_2_5_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL onnxsplit_numpy_api
#ifndef DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* PyObject_GetAttrString would fill the type cache with copies of the name. */
static inline PyObject *get_attribute(PyObject *object, const char *name) {
    PyObject *key = PyUnicode_InternFromString(name);
    PyObject *value = key ? PyObject_GetAttr(object, key) : NULL;
    Py_XDECREF(key);
    return value;
}

/* 1, 0, or -1 on error. */
static inline int has_attribute(PyObject *object, const char *name) {
    PyObject *key = PyUnicode_InternFromString(name);
    int found = key ? PyObject_HasAttrWithError(object, key) : -1;
    Py_XDECREF(key);
    return found;
}

/* Looks up module.name, importing the module if need be. */
static inline PyObject *import_name(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *value = module ? get_attribute(module, name) : NULL;
    Py_XDECREF(module);
    return value;
}

/* Room for `count` items: `inline_items` if they fit in it, else the heap. */
#define RESERVE(inline_items, count)                                                               \
    reserve_items(inline_items, sizeof(inline_items), (size_t)(count) * sizeof *(inline_items))

static inline void *reserve_items(void *inline_items, size_t inline_bytes, size_t bytes) {
    void *items = bytes <= inline_bytes ? inline_items : PyMem_Malloc(bytes);
    if (!items)
        PyErr_NoMemory();
    return items;
}

static inline void release_items(void *items, const void *inline_items) {
    if (items != inline_items)
        PyMem_Free(items);
}

#endif
