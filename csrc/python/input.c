#include "python/input.h"

#include "python/dlpack.h"
#include "python/errors.h"

_Static_assert(NPY_MAXDIMS <= MAX_RANK, "a Layout holds any NumPy array");

static bool refuse_masked_array(PyObject *array) {
    if (PyArray_CheckExact(array))
        return true;
    PyObject *masked_type = import_name("numpy.ma", "MaskedArray");
    int masked = masked_type ? PyObject_TypeCheck(array, (PyTypeObject *)masked_type) : -1;
    Py_XDECREF(masked_type);
    if (masked > 0)
        RAISE_TYPE_ERROR(NULL, "a masked array would lose its mask; pass array.filled(), or "
                               "array.data and numpy.ma.getmaskarray(array) one at a time");
    return masked == 0;
}

int offers_array(PyObject *object) {
    if (PyArray_Check(object))
        return 1;
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object) || PyLong_CheckExact(object))
        return 0;
    static const char *const protocols[] = {"__array__", "__array_interface__", "__array_struct__"};
    int offers = 0;
    for (size_t i = 0; !offers && i < Py_ARRAY_LENGTH(protocols); i++)
        offers = has_attribute(object, protocols[i]);
    return offers;
}

/* Walks nested sequences as NumPy does, since it takes the data of the arrays in them. */
static bool refuse_nested_masks(PyObject *object, int rank) {
    int is_leaf =
        !PySequence_Check(object) || PyObject_CheckBuffer(object) ? 1 : offers_array(object);
    if (is_leaf)
        return is_leaf > 0;
    PyObject *items = PySequence_Tuple(object);
    bool accepted = items != NULL;
    for (Py_ssize_t i = 0; accepted && i < PyTuple_GET_SIZE(items); i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        int is_array = rank > 1 ? offers_array(item) : PyArray_Check(item);
        if (is_array) {
            PyArrayObject *array = is_array > 0 ? as_array(item) : NULL;
            accepted = array != NULL;
            Py_XDECREF(array);
        } else if (rank > 1) {
            accepted = refuse_nested_masks(item, rank - 1);
        }
    }
    Py_XDECREF(items);
    return accepted;
}

static PyArrayObject *convert_with_numpy(PyObject *object) {
    /* Subclasses are let through at first, because __array__ may return a masked array. */
    PyObject *any = PyArray_FromAny(object, NULL, 0, 0, 0, NULL);
    int rank = any ? PyArray_NDIM((PyArrayObject *)any) : 0;
    if (any && !(refuse_masked_array(any) && (!rank || refuse_nested_masks(object, rank))))
        Py_CLEAR(any);
    return any ? (PyArrayObject *)PyArray_EnsureArray(any) : NULL;
}

/* Drops the error that is being raised if the object has an array protocol to try instead. */
static bool falls_back(PyObject *object) {
    PyObject *error = PyErr_GetRaisedException();
    int offers = offers_array(object);
    if (offers)
        Py_XDECREF(error);
    else
        PyErr_SetRaisedException(error);
    return offers > 0;
}

/* Views outlive the call. A tensor's own array of the same memory is the safer base for them:
 * torch, for one, then refuses to resize that memory. */
static PyArrayObject *prefer_own_array(PyObject *object, PyArrayObject *imported) {
    PyArrayObject *own = offers_array(object) > 0 ? convert_with_numpy(object) : NULL;
    if (own && PyArray_BYTES(own) == PyArray_BYTES(imported))
        Py_SETREF(imported, own);
    else
        Py_XDECREF(own);
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        Py_CLEAR(imported);
    else
        PyErr_Clear();
    return imported;
}

static PyArrayObject *convert(PyObject *object, bool is_viewed) {
    if (PyArray_CheckExact(object))
        return (PyArrayObject *)Py_NewRef(object);
    PyArrayObject *array;
    TensorStatus status = import_tensor(object, false, &array);
    if (status == TENSOR_ABSENT || (status == TENSOR_DECLINED && falls_back(object)))
        return convert_with_numpy(object);
    return array && is_viewed ? prefer_own_array(object, array) : array;
}

PyArrayObject *as_array(PyObject *object) {
    return convert(object, false);
}

bool open_input(PyObject *object, bool is_viewed, Input *input) {
    PyArrayObject *array = convert(object, is_viewed);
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

bool check_input_memory(const Input *input) {
    PyArrayObject *array = input->array;
    return (PyArray_BYTES(array) == input->layout.data &&
            PyArray_NBYTES(array) == layout_bytes(&input->layout)) ||
           raise_error(NULL, PyExc_RuntimeError, NULL, "the array was resized during the call");
}

void close_input(Input *input) {
    Py_DECREF(input->type);
    Py_DECREF(input->array);
}
