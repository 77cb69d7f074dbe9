/* What the rules make of a node with no data: infer_shapes and resolve_node. */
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

/* Turns a resolution into a function's result. It may change `shape`. */
typedef PyObject *Describe(const Operation *operation, Shape *shape, PyObject *dims,
                           const Resolution *resolution);

static PyObject *describe_shapes(const Operation *operation, Shape *shape, PyObject *dims,
                                 const Resolution *resolution) {
    PyObject *shapes = operation->op == OP_SLICE
                           ? shape_as_tuple(&resolution->window.shape, dims, -1)
                           : part_shapes(shape, dims, &resolution->partition);
    return arrange_outputs(operation->node, shapes);
}

/* Steals `item`. Returns the list, or NULL if it has been released after an error. */
static PyObject *appended(PyObject *list, PyObject *item) {
    if (!item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static PyObject *known_sizes(const Partition *partition) {
    if (partition->count < 0 || (partition->count > 0 && part_length(partition, 0) < 0))
        Py_RETURN_NONE;
    PyObject *sizes = PyList_New(0);
    for (int64_t i = 0; sizes && i < partition->count; i++)
        sizes = appended(sizes, PyLong_FromLongLong(part_length(partition, i)));
    return sizes;
}

static PyObject *known_ranges(const Integers bounds[BOUND_COUNT], const Shape *shape,
                              const Window *window) {
    for (int i = 0; i < BOUND_COUNT; i++)
        if (bounds[i].kind == INTEGERS_UNKNOWN)
            Py_RETURN_NONE;
    PyObject *ranges = PyList_New(0);
    for (int64_t i = 0; ranges && i < bounds[BOUND_STARTS].count; i++) {
        int axis = 0;
        Fault impossible;
        resolve_axis(shape, bound_at(bounds, BOUND_AXES, i), &axis, &impossible);
        ranges = appended(ranges,
                          Py_BuildValue("iLLLL", axis, (long long)bound_at(bounds, BOUND_STARTS, i),
                                        (long long)bound_at(bounds, BOUND_ENDS, i),
                                        (long long)bound_at(bounds, BOUND_STEPS, i),
                                        (long long)window->starts[axis]));
    }
    return ranges;
}

static PyObject *describe_cut(const Operation *operation, Shape *shape, PyObject *Py_UNUSED(dims),
                              const Resolution *resolution) {
    if (operation->op == OP_SLICE)
        return Py_BuildValue("OOON", Py_None, Py_None, Py_False,
                             known_ranges(operation->bounds, shape, &resolution->window));
    const Partition *partition = &resolution->partition;
    bool uneven = splits_unevenly(&operation->split, shape->dims[partition->axis]);
    return Py_BuildValue("iNOO", partition->axis, known_sizes(partition),
                         uneven ? Py_True : Py_False, Py_None);
}

static PyObject *resolve(const ParsedNode *parsed, PyObject *dims, PyObject *const *values,
                         Py_ssize_t count, Describe *describe) {
    NodeCall call;
    Shape shape;
    Resolution resolution;
    PyObject *result = NULL;
    if (bind_call(parsed, values, count, true, &call) && read_shape(dims, &shape) &&
        resolve_operation(&call.operation, &shape, &resolution))
        result = describe(&call.operation, &shape, dims, &resolution);
    release_call(&call);
    return result;
}

static PyObject *call_on_shape(const char *name, PyObject *const *args, Py_ssize_t count,
                               PyObject *names, Describe *describe) {
    enum { NODE, SHAPE, OPSET };
    const Signature signature = {name, 2, 2, 3, {KEY_node, KEY_shape, KEY_opset}};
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
        result = resolve(&parsed, dims, args + fixed, count - fixed, describe);
    release_node(&parsed);
    Py_DECREF(dims);
    return result;
}

static PyObject *infer_shapes(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *names) {
    return call_on_shape("infer_shapes", args, count, names, describe_shapes);
}

static PyObject *resolve_node(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *names) {
    return call_on_shape("resolve_node", args, count, names, describe_cut);
}

static PyObject *error_codes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyObject *codes = PyList_New(0);
    for (const char *const *code = fault_codes; codes && *code; code++)
        codes = appended(codes, PyUnicode_FromString(*code));
    return codes;
}

PyMethodDef shape_functions[] = {
    {"infer_shapes", AS_METHOD(infer_shapes), METH_FASTCALL | METH_KEYWORDS,
     "infer_shapes($module, /, node, shape, *inputs, opset=None)\n--\n\n"
     "Return the shape of each output of a node whose data has `shape`.\n\n"
     "A dimension is an int, a str (a symbol) or None (unknown). `inputs` are the values of\n"
     "the node's other inputs, with None for one that is not known. A sequence gives a list\n"
     "of shapes, or the one shape that its elements share if their number is not known."},
    {"resolve_node", AS_METHOD(resolve_node), METH_FASTCALL | METH_KEYWORDS,
     "resolve_node($module, /, node, shape, *inputs, opset=None)\n--\n\n"
     "Return (axis, sizes, is_uneven, ranges) for the arguments of infer_shapes.\n\n"
     "A range is (axis, start, end, step, first item kept). Axes count from the front.\n"
     "What is unknown or does not apply is None."},
    {"error_codes", error_codes, METH_NOARGS,
     "error_codes($module, /)\n--\n\nReturn every code that a SplitError can have."},
    {NULL, NULL, 0, NULL},
};
