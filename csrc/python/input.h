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

/* Like numpy.asarray, but refuses to drop a mask. */
PyArrayObject *as_array(PyObject *object);

/* Whether the object has __array__. */
bool offers_array(PyObject *object);

/* After success, call close_input. */
bool open_input(PyObject *object, Input *input);
void close_input(Input *input);

#endif
