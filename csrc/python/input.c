#include "python/input.h"

#include "python/errors.h"

_Static_assert(NPY_MAXDIMS <= MAX_RANK, "a Layout holds any NumPy array");

/* `depth` is how many levels of lists and tuples may still hold arrays. */
bool refuse_mask(PyObject *object, int depth) {
    if (PyArray_Check(object) && !PyArray_CheckExact(object)) {
        PyObject *masked_type = import_name("numpy.ma", "MaskedArray");
        int masked = masked_type ? PyObject_IsInstance(object, masked_type) : -1;
        Py_XDECREF(masked_type);
        if (masked > 0)
            RAISE_TYPE_ERROR(NULL, "a masked array would lose its mask; pass array.filled(), or "
                                   "array.data and numpy.ma.getmaskarray(array) one at a time");
        return masked == 0;
    }
    if (depth <= 0 || !(PyList_Check(object) || PyTuple_Check(object)))
        return true;
    PyObject *items = PySequence_Tuple(object);
    bool accepted = items != NULL;
    for (Py_ssize_t i = 0; accepted && i < PyTuple_GET_SIZE(items); i++)
        accepted = refuse_mask(PyTuple_GET_ITEM(items, i), depth - 1);
    Py_XDECREF(items);
    return accepted;
}

PyArrayObject *as_array(PyObject *object) {
    if (PyArray_CheckExact(object))
        return (PyArrayObject *)Py_NewRef(object);
    /* Subclasses are let through at first, because __array__ may return a masked array. */
    PyObject *any = PyArray_FromAny(object, NULL, 0, 0, 0, NULL);
    if (any && !(refuse_mask(any, 0) && refuse_mask(object, PyArray_NDIM((PyArrayObject *)any))))
        Py_CLEAR(any);
    return any ? (PyArrayObject *)PyArray_EnsureArray(any) : NULL;
}

bool open_input(PyObject *object, Input *input) {
    PyArrayObject *array = as_array(object);
    if (!array)
        return false;
    input->array = array;
    input->type = (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR(array));
    Layout *layout = &input->layout;
    layout->data = PyArray_BYTES(array);
    layout->item_size = PyArray_ITEMSIZE(array);
    layout->shape.rank = PyArray_NDIM(array);
    for (int i = 0; i < layout->shape.rank; i++) {
        layout->shape.dims[i] = PyArray_DIM(array, i);
        layout->strides[i] = PyArray_STRIDE(array, i);
    }
    return true;
}

void close_input(Input *input) {
    Py_DECREF(input->type);
    Py_DECREF(input->array);
}
