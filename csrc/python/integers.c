#include "python/integers.h"

#include <math.h>

#include "python/arguments.h"
#include "python/errors.h"
#include "python/input.h"

static bool is_bool(PyObject *object) {
    return PyBool_Check(object) || PyArray_IsScalar(object, Bool);
}

static bool read_long(PyObject *number, const IntegerSpec *spec, int64_t *value) {
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow && !spec->saturates)
        return raise_error(spec->node, SplitError, "overflow", "%s: %S is out of range for int64",
                           spec->name, number);
    if (overflow)
        *value = overflow > 0 ? INT64_MAX : INT64_MIN;
    return true;
}

bool read_integer(PyObject *object, const IntegerSpec *spec, int64_t *value) {
    if (PyLong_CheckExact(object))
        return read_long(object, spec, value);
    if (is_bool(object) || !PyIndex_Check(object))
        return RAISE_TYPE_ERROR(spec->node, "%s: expected an integer, but got %s", spec->name,
                                Py_TYPE(object)->tp_name);
    PyObject *plain = PyArray_Check(object) ? (PyObject *)as_array(object) : Py_NewRef(object);
    PyObject *number = plain ? PyNumber_Index(plain) : NULL;
    Py_XDECREF(plain);
    bool done = number && read_long(number, spec, value);
    Py_XDECREF(number);
    return done;
}

static bool refuse_length(const Node *node, int64_t count) {
    return raise_error(node, SplitError, "too-many-parts",
                       "a list of %lld%s sizes or bounds is past the limit of 2**24 (%d)",
                       (long long)count, count == INT64_MAX ? " or more" : "", MAX_PARTS);
}

bool reserve_integers(IntegerBuffer *buffer, const Node *node, int64_t count) {
    if (count > MAX_PARTS)
        return refuse_length(node, count);
    buffer->items = RESERVE(buffer->inline_items, count);
    buffer->integers = (Integers){INTEGERS_LIST, count, buffer->items};
    return buffer->items != NULL;
}

static bool is_nested(PyObject *item) {
    return PyList_Check(item) || PyTuple_Check(item) ||
           (PyArray_Check(item) && PyArray_NDIM((PyArrayObject *)item) > 0);
}

static bool read_tuple(PyObject *tuple, const IntegerSpec *spec, IntegerBuffer *buffer) {
    if (!reserve_integers(buffer, spec->node, PyTuple_GET_SIZE(tuple)))
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (!PyLong_CheckExact(item) && is_nested(item))
            return raise_error(spec->node, SplitError, "not-1d",
                               "%s must be 1-D, but item %zd is itself a sequence", spec->name, i);
        if (!read_integer(item, spec, &buffer->items[i]))
            return false;
    }
    return true;
}

static bool read_sequence(PyObject *sequence, const IntegerSpec *spec, IntegerBuffer *buffer) {
#ifndef Py_GIL_DISABLED
    /* Plain ints run no user code, so a list of them needs no snapshot. */
    if (PyList_CheckExact(sequence)) {
        Py_ssize_t count = PyList_GET_SIZE(sequence), plain = 0;
        while (plain < count && PyLong_CheckExact(PyList_GET_ITEM(sequence, plain)))
            plain++;
        if (plain == count) {
            bool done = reserve_integers(buffer, spec->node, count);
            for (Py_ssize_t i = 0; done && i < count; i++)
                done = read_long(PyList_GET_ITEM(sequence, i), spec, &buffer->items[i]);
            return done;
        }
    }
#endif
    Py_ssize_t length = PySequence_Size(sequence);
    if (length < 0 && !PyErr_ExceptionMatches(PyExc_OverflowError))
        return false;
    if (length < 0 || length > MAX_PARTS) { /* a range can be far too long to copy */
        PyErr_Clear();
        return refuse_length(spec->node, length < 0 ? INT64_MAX : length);
    }
    PyObject *tuple = PySequence_Tuple(sequence);
    bool done = tuple && read_tuple(tuple, spec, buffer);
    Py_XDECREF(tuple);
    return done;
}

/* The user-defined types are those of ml_dtypes, all of which convert to float. */
static bool holds_floats(PyArrayObject *array) {
    return PyArray_ISFLOAT(array) || PyArray_ISUSERDEF(array);
}

static bool check_element_type(PyArrayObject *array, const IntegerSpec *spec) {
    static const char *const wanted[] = {
        [INDEX_ANY_INTEGER] = "integers",
        [INDEX_ANY_WHOLE_NUMBER] = "whole numbers",
        [INDEX_INT32_OR_INT64] = "int32 or int64",
        [INDEX_INT64] = "int64 at this opset",
    };
    npy_intp size = PyArray_ITEMSIZE(array);
    bool allowed = PyArray_ISINTEGER(array) || PyArray_ISOBJECT(array);
    if (spec->types == INDEX_ANY_WHOLE_NUMBER)
        allowed |= holds_floats(array);
    else if (spec->types != INDEX_ANY_INTEGER)
        allowed = PyArray_ISSIGNED(array) &&
                  (size == 8 || (size == 4 && spec->types == INDEX_INT32_OR_INT64));
    return allowed ||
           raise_error(spec->node, SplitTypeError, "index-type", "%s must be %s, not %S",
                       spec->name, wanted[spec->types], (PyObject *)PyArray_DESCR(array));
}

static bool read_whole_number(PyObject *item, const IntegerSpec *spec, int64_t *value) {
    double number = PyFloat_AsDouble(item);
    if (number == -1 && PyErr_Occurred())
        return false;
    if (!(fabs(number) < 0x1p63) || number != (double)(int64_t)number)
        return raise_error(spec->node, SplitTypeError, "index-type",
                           "%s must be whole numbers, but one is %S", spec->name, item);
    *value = (int64_t)number;
    return true;
}

/* For element types that are rare as indices. The private copy is out of user code's reach. */
static bool read_items(PyArrayObject *array, const IntegerSpec *spec, IntegerBuffer *buffer) {
    PyArrayObject *copy = (PyArrayObject *)PyArray_NewCopy(array, NPY_CORDER);
    bool done = copy != NULL;
    for (int64_t i = 0; done && i < buffer->integers.count; i++) {
        PyObject *item = PyArray_GETITEM(copy, PyArray_BYTES(copy) + i * PyArray_ITEMSIZE(copy));
        done = item && (holds_floats(copy) ? read_whole_number : read_integer)(item, spec,
                                                                               &buffer->items[i]);
        Py_XDECREF(item);
    }
    Py_XDECREF(copy);
    return done;
}

static bool read_array(PyArrayObject *array, const IntegerSpec *spec, IntegerBuffer *buffer) {
    int rank = PyArray_NDIM(array);
    if (!check_element_type(array, spec))
        return false;
    if (rank > 1)
        return raise_error(spec->node, SplitError, "not-1d", "%s must be 1-D, but the rank is %d",
                           spec->name, rank);
    npy_intp count = rank ? PyArray_DIM(array, 0) : 1, stride = rank ? PyArray_STRIDE(array, 0) : 0;
    if (!reserve_integers(buffer, spec->node, count))
        return false;
    buffer->integers.kind = rank ? INTEGERS_LIST : INTEGERS_SCALAR;
    npy_intp size = PyArray_ITEMSIZE(array);
    if (!PyArray_ISSIGNED(array) || !PyArray_ISBEHAVED_RO(array) || (size != 8 && size != 4))
        return read_items(array, spec, buffer);
    for (npy_intp i = 0; i < count; i++) {
        const char *item = PyArray_BYTES(array) + i * stride;
        buffer->items[i] = size == 8 ? *(const int64_t *)item : *(const int32_t *)item;
    }
    return true;
}

bool read_integers(PyObject *object, const IntegerSpec *spec, IntegerBuffer *buffer) {
    if (!is_given(object))
        return true;
    if (PyArray_CheckExact(object))
        return read_array((PyArrayObject *)object, spec, buffer);
    if (PyList_Check(object) || PyTuple_Check(object))
        return read_sequence(object, spec, buffer);
    int is_array = offers_array(object);
    if (!is_array && !PyLong_CheckExact(object))
        is_array = has_attribute(object, "__dlpack__");
    if (is_array) {
        PyArrayObject *array = is_array > 0 ? as_array(object) : NULL;
        bool done = array && read_array(array, spec, buffer);
        Py_XDECREF(array);
        return done;
    }
    if (PySequence_Check(object) && !PyUnicode_Check(object) && !PyBytes_Check(object))
        return read_sequence(object, spec, buffer);
    if (!PyIndex_Check(object))
        return RAISE_TYPE_ERROR(spec->node, "%s must be a sequence or array of integers, not %s",
                                spec->name, Py_TYPE(object)->tp_name);
    buffer->integers = (Integers){INTEGERS_SCALAR, 1, buffer->items};
    return read_integer(object, spec, buffer->items);
}
