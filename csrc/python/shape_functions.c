/* infer_shapes. */
#include "python/module.h"

#include "python/arguments.h"
#include "python/errors.h"
#include "python/node_call.h"

static bool read_shape(PyObject *dims, Shape *shape) {
    static const IntegerSpec spec = {.name = "shape"};
    if (PyTuple_GET_SIZE(dims) > MAX_RANK)
        return raise_error(NULL, PyExc_ValueError, NULL, "shape has rank %zd, but the limit is %d",
                           PyTuple_GET_SIZE(dims), MAX_RANK);
    shape->rank = (int)PyTuple_GET_SIZE(dims);
    for (int i = 0; i < shape->rank; i++) {
        PyObject *dim = PyTuple_GET_ITEM(dims, i);
        shape->dims[i] = LENGTH_SYMBOLIC;
        if (dim == Py_None || PyUnicode_Check(dim))
            continue;
        if (!read_integer(dim, &spec, &shape->dims[i]))
            return false;
        if (shape->dims[i] < 0)
            return raise_error(NULL, PyExc_ValueError, NULL,
                               "shape has the negative length %S; use None for an unknown one",
                               dim);
    }
    return true;
}

/* `dims` holds the input's symbols. The axis `dropped` is left out, unless it is -1. */
static PyObject *shape_as_tuple(const Shape *shape, PyObject *dims, int dropped) {
    PyObject *tuple = PyTuple_New(shape->rank - (dropped >= 0));
    for (int i = 0, next = 0; tuple && i < shape->rank; i++) {
        if (i == dropped)
            continue;
        int64_t length = shape->dims[i];
        PyObject *symbol = length == LENGTH_SYMBOLIC ? PyTuple_GET_ITEM(dims, i) : Py_None;
        PyObject *dim = length >= 0 ? PyLong_FromLongLong(length) : Py_NewRef(symbol);
        if (dim)
            PyTuple_SET_ITEM(tuple, next++, dim);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *part_shapes(Shape *shape, PyObject *dims, const Partition *partition) {
    int dropped = partition->drops_axis ? partition->axis : -1;
    if (partition->count == LENGTH_UNKNOWN) {
        shape->dims[partition->axis] = partition->chunk;
        return shape_as_tuple(shape, dims, dropped);
    }
    PyObject *list = PyList_New(0), *tuple = NULL;
    for (int64_t i = 0; list && i < partition->count; i++) {
        int64_t length = part_length(partition, i);
        if (!tuple || length != shape->dims[partition->axis]) { /* equal parts share a tuple */
            shape->dims[partition->axis] = length;
            Py_XSETREF(tuple, shape_as_tuple(shape, dims, dropped));
        }
        if (!tuple || PyList_Append(list, tuple) < 0)
            Py_CLEAR(list);
    }
    Py_XDECREF(tuple);
    return list;
}

static PyObject *infer(const ParsedNode *parsed, PyObject *dims, PyObject *const *values,
                       Py_ssize_t count) {
    NodeCall call;
    Shape shape;
    Resolution resolution;
    PyObject *result = NULL;
    if (bind_call(parsed, values, count, true, &call) && read_shape(dims, &shape) &&
        resolve_operation(&call.operation, &shape, &resolution))
        result = parsed->node.op == OP_SLICE ? shape_as_tuple(&resolution.window.shape, dims, -1)
                                             : part_shapes(&shape, dims, &resolution.partition);
    release_call(&call);
    return arrange_outputs(&parsed->node, result);
}

static PyObject *infer_shapes(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *names) {
    enum { NODE, SHAPE, OPSET };
    static const Signature signature = {"infer_shapes", 2, 2, 3, {KEY_node, KEY_shape, KEY_opset}};
    Py_ssize_t fixed = count < signature.positional ? count : signature.positional;
    PyObject *given[MAX_PARAMETERS];
    if (!bind_arguments(&signature, args, fixed, args + count, names, given))
        return NULL;
    PyObject *dims = snapshot_sequence(given[SHAPE], "shape", "integers, strings or None");
    if (!dims)
        return NULL;
    ParsedNode parsed;
    PyObject *result = NULL;
    if (parse_node(given[NODE], given[OPSET], &parsed))
        result = infer(&parsed, dims, args + fixed, count - fixed);
    release_node(&parsed);
    Py_DECREF(dims);
    return result;
}

PyMethodDef shape_functions[] = {
    {"infer_shapes", AS_METHOD(infer_shapes), METH_FASTCALL | METH_KEYWORDS,
     "infer_shapes($module, /, node, shape, *inputs, opset=None)\n--\n\n"
     "Return the shape of each output of a node whose data has `shape`.\n\n"
     "A dimension is an int, a str (a symbol) or None (unknown). `inputs` are the values of\n"
     "the node's other inputs, with None for one that is not known. A sequence gives a list\n"
     "of shapes, or the one shape that its elements share if their number is not known."},
    {NULL, NULL, 0, NULL},
};
