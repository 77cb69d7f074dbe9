#include "python/out_argument.h"

#include "python/dlpack.h"
#include "python/errors.h"
#include "python/overlap.h"
#include "python/parts.h"

/* Never through __array__, which may give a copy. */
static PyArrayObject *hold_tensor(PyObject *object, Py_ssize_t index) {
    PyArrayObject *array;
    if (import_tensor(object, true, &array) == TENSOR_ABSENT) {
        RAISE_TYPE_ERROR(NULL, "out[%zd] must be a NumPy array or a DLPack tensor, not %s", index,
                         Py_TYPE(object)->tp_name);
    } else if (!array && PyErr_ExceptionMatches(PyExc_Exception) &&
               !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyObject *cause = PyErr_GetRaisedException();
        RAISE_TYPE_ERROR(NULL, "out[%zd] cannot be filled: %S", index, cause);
        Py_DECREF(cause);
    }
    return array;
}

/* Anything but a plain contiguous array is used through a private view, which no other thread can
 * reshape during the copy. */
static PyArrayObject *hold_target(PyObject *object, Py_ssize_t index) {
    if (!PyArray_Check(object))
        return hold_tensor(object, index);
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_CheckExact(object) && !PyArray_IS_C_CONTIGUOUS(array))
        return (PyArrayObject *)PyArray_View(array, NULL, NULL);
    return as_array(object);
}

static bool refuse_shape(const PartShape *shape, PyArrayObject *target, Py_ssize_t index) {
    PyObject *given = PyArray_IntTupleFromIntp(PyArray_NDIM(target), PyArray_DIMS(target));
    PyObject *wanted = given ? PyArray_IntTupleFromIntp(shape->rank, shape->dims) : NULL;
    if (wanted)
        raise_error(NULL, SplitError, "out", "out[%zd] has shape %S, but its part has shape %S",
                    index, given, wanted);
    Py_XDECREF(wanted);
    Py_XDECREF(given);
    return false;
}

static bool check_target(const PartShape *shape, PyArrayObject *target, Py_ssize_t index) {
    PyArray_Descr *type = shape->input->type;
    /* PyArray_EquivTypes would accept a StringDType with another missing value. */
    int equal =
        PyObject_RichCompareBool((PyObject *)PyArray_DESCR(target), (PyObject *)type, Py_EQ);
    if (equal <= 0)
        return equal == 0 && raise_error(NULL, SplitTypeError, "out",
                                         "out[%zd] has dtype %S, but the input has dtype %S", index,
                                         PyArray_DESCR(target), type);
    if (PyArray_NDIM(target) != shape->rank ||
        !PyArray_CompareLists(PyArray_DIMS(target), shape->dims, shape->rank))
        return refuse_shape(shape, target, index);
    return PyArray_ISWRITEABLE(target) ||
           raise_error(NULL, SplitError, "out", "out[%zd] is read-only, not writeable", index);
}

/* References that are overwritten must be released, which is NumPy's job. */
static bool assign_with_numpy(const PartShape *shape, int64_t start, PyArrayObject *target) {
    PyObject *view = new_part_view(shape, start);
    bool done = view && PyArray_CopyInto(target, (PyArrayObject *)view) == 0;
    Py_XDECREF(view);
    return done;
}

static bool write_targets(PartShape *shape, const Partition *partition,
                          PyArrayObject *const *targets) {
    const Input *input = shape->input;
    Part inline_parts[32];
    Part *dense = RESERVE(inline_parts, partition->count);
    ptrdiff_t dense_count = 0, start = 0;
    bool done = dense != NULL;
    for (int64_t i = 0; done && shape->slab_bytes && i < partition->count; i++) {
        Part part = {PyArray_BYTES(targets[i]), start, (ptrdiff_t)part_length(partition, i)};
        start += part.length;
        set_part_length(shape, part.length);
        if (!part.length)
            continue;
        if (PyDataType_REFCHK(input->type))
            done = assign_with_numpy(shape, part.start, targets[i]);
        else if (PyArray_IS_C_CONTIGUOUS(targets[i]))
            dense[dense_count++] = part;
        else
            fill_parts(input, shape->axis, &part, 1, PyArray_STRIDES(targets[i]));
    }
    if (dense_count)
        fill_parts(input, shape->axis, dense, dense_count, NULL);
    release_items(dense, inline_parts);
    return done;
}

PyObject *fill_out(const Input *input, const Partition *partition, PyObject *out) {
    Py_ssize_t count = PyTuple_GET_SIZE(out), held = 0;
    if (count != partition->count) {
        raise_error(NULL, SplitError, "out", "out has %zd arrays, but there are %zd parts", count,
                    (Py_ssize_t)partition->count);
        return NULL;
    }
    PyArrayObject *inline_targets[32];
    PyArrayObject **targets = RESERVE(inline_targets, count + 1);
    if (!targets)
        return NULL;
    PartShape shape;
    init_part_shape(&shape, input, partition);
    bool done = true;
    for (; done && held < count; held++) {
        targets[held] = hold_target(PyTuple_GET_ITEM(out, held), held);
        done = targets[held] != NULL;
    }
    targets[count] = input->array;
    done = done && check_no_overlap(targets, count);
    /* The steps above can run user code, so these checks come last. */
    for (Py_ssize_t i = 0; done && i < count; i++) {
        set_part_length(&shape, part_length(partition, i));
        done = check_target(&shape, targets[i], i);
    }
    done = done && check_input_memory(input) && write_targets(&shape, partition, targets);
    while (held)
        Py_XDECREF(targets[--held]);
    release_items(targets, inline_targets);
    PyObject *list = done ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; list && i < count; i++)
        PyList_SET_ITEM(list, i, Py_NewRef(PyTuple_GET_ITEM(out, i)));
    return list;
}
