/* The array that an operator reads. */
#ifndef ONNXSPLIT_INPUT_H
#define ONNXSPLIT_INPUT_H

#include "python/api.h"

#include "core/shape.h"

/* The layout and type are a snapshot, since a finalizer may reshape the array in mid-call. */
typedef struct {
    PyArrayObject *array;
    PyArray_Descr *type;
    Layout layout;
} Input;

/* Like numpy.asarray, but takes DLPack exporters and refuses to drop a mask. */
PyArrayObject *as_array(PyObject *object);

/* Whether the object has one of NumPy's array protocols: 1, 0, or -1 on error. */
int offers_array(PyObject *object);

/* `is_viewed` if results may be views of it. After success, call close_input. */
bool open_input(PyObject *object, bool is_viewed, Input *input);
void close_input(Input *input);

/* Raises if user code, such as __dlpack__, has given the array other memory since open_input. */
bool check_input_memory(const Input *input);

#endif
