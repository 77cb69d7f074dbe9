/* split, split_to_sequence and slice. */
#include "python/module.h"

#include "python/arguments.h"
#include "python/errors.h"
#include "python/integers.h"
#include "python/operation.h"

static bool read_copy_mode(PyObject *value, CopyMode *mode) {
    *mode = value == Py_None ? COPY_IF_SCATTERED : COPY_ALWAYS;
    if (!is_given(value) || value == Py_True)
        return true;
    if (value != Py_False && !PyArray_IsScalar(value, Bool))
        return RAISE_TYPE_ERROR(NULL, "copy must be True, False or None, not %s",
                                Py_TYPE(value)->tp_name);
    *mode = PyObject_IsTrue(value) ? COPY_ALWAYS : COPY_NEVER;
    return true;
}

static bool read_axis_and_sizes(PyObject *axis, PyObject *split, IntegerBuffer *sizes,
                                SplitRequest *request) {
    static const IntegerSpec axis_spec = {.name = "axis"}, sizes_spec = {.name = "sizes"};
    *request = (SplitRequest){.outputs = NOT_A_NODE};
    bool done = (!axis || read_integer(axis, &axis_spec, &request->axis)) &&
                read_integers(split, &sizes_spec, sizes);
    request->sizes = sizes->integers;
    return done;
}

static bool read_num_outputs(PyObject *value, SplitRequest *request) {
    static const IntegerSpec spec = {.name = "num_outputs"};
    if (request->sizes.kind == INTEGERS_SCALAR) {
        long long n = request->sizes.values[0];
        return RAISE_TYPE_ERROR(
            NULL,
            "split=%lld is ambiguous: use num_outputs=%lld for that many parts, "
            "or split_to_sequence(..., split=%lld) for parts of that length",
            n, n, n);
    }
    request->has_num_outputs = is_given(value);
    return !request->has_num_outputs || read_integer(value, &spec, &request->num_outputs);
}

static bool read_out(PyObject *value, CopyMode mode, PyObject **out) {
    if (!is_given(value))
        return true;
    if (mode == COPY_NEVER)
        return raise_error(NULL, SplitTypeError, "out", "out= is filled by a copy, but copy=False");
    *out = snapshot_sequence(value, "out", "arrays, one for each part");
    return *out != NULL;
}

static PyObject *split(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                       PyObject *names) {
    enum { ARRAY, AXIS, SPLIT, NUM_OUTPUTS, COPY, OUT_ARRAYS };
    static const Signature signature = {
        "split", 1, 3, 6, {KEY_array, KEY_axis, KEY_split, KEY_num_outputs, KEY_copy, KEY_out}};
    PyObject *given[MAX_PARAMETERS], *out = NULL, *result = NULL;
    Operation operation;
    operation.op = OP_SPLIT;
    operation.node = NULL;
    IntegerBuffer sizes;
    init_integers(&sizes);
    CopyMode mode;
    if (bind_arguments(&signature, args, count, args + count, names, given) &&
        read_axis_and_sizes(given[AXIS], given[SPLIT], &sizes, &operation.split) &&
        read_num_outputs(given[NUM_OUTPUTS], &operation.split) &&
        read_copy_mode(given[COPY], &mode) && read_out(given[OUT_ARRAYS], mode, &out))
        result = run_operation(&operation, given[ARRAY], mode, out);
    Py_XDECREF(out);
    release_integers(&sizes);
    return result;
}

static bool read_keepdims(PyObject *value, bool *keepdims) {
    if (value && !PyIndex_Check(value) && !PyArray_IsScalar(value, Bool))
        return RAISE_TYPE_ERROR(NULL, "keepdims must be a bool or an integer, not %s",
                                Py_TYPE(value)->tp_name);
    int truth = value ? PyObject_IsTrue(value) : 1;
    *keepdims = truth > 0;
    return truth >= 0;
}

static PyObject *split_to_sequence(PyObject *Py_UNUSED(module), PyObject *const *args,
                                   Py_ssize_t count, PyObject *names) {
    enum { ARRAY, AXIS, SPLIT, KEEPDIMS, COPY };
    static const Signature signature = {
        "split_to_sequence", 1, 3, 5, {KEY_array, KEY_axis, KEY_split, KEY_keepdims, KEY_copy}};
    PyObject *given[MAX_PARAMETERS], *result = NULL;
    Operation operation;
    operation.op = OP_SPLIT_TO_SEQUENCE;
    operation.node = NULL;
    IntegerBuffer sizes;
    init_integers(&sizes);
    CopyMode mode;
    if (bind_arguments(&signature, args, count, args + count, names, given) &&
        read_axis_and_sizes(given[AXIS], given[SPLIT], &sizes, &operation.split) &&
        read_keepdims(given[KEEPDIMS], &operation.keepdims) && read_copy_mode(given[COPY], &mode))
        result = run_operation(&operation, given[ARRAY], mode, NULL);
    release_integers(&sizes);
    return result;
}

static bool read_bound(PyObject *value, int index, IntegerBuffer *buffer) {
    IntegerSpec spec = {.name = bound_names[index], .saturates = index != BOUND_AXES};
    if (value == Py_None && index <= BOUND_ENDS)
        return RAISE_TYPE_ERROR(NULL, "%s must be a sequence of integers, not None", spec.name);
    return read_integers(value, &spec, buffer);
}

static PyObject *slice(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                       PyObject *names) {
    enum { ARRAY, BOUNDS, COPY = BOUNDS + BOUND_COUNT };
    static const Signature signature = {
        "slice", 3, 5, 6, {KEY_array, KEY_starts, KEY_ends, KEY_axes, KEY_steps, KEY_copy}};
    PyObject *given[MAX_PARAMETERS];
    Operation operation;
    operation.op = OP_SLICE;
    operation.node = NULL;
    IntegerBuffer buffers[BOUND_COUNT];
    CopyMode mode = COPY_ALWAYS;
    bool valid = bind_arguments(&signature, args, count, args + count, names, given) &&
                 read_copy_mode(given[COPY], &mode);
    for (int i = 0; i < BOUND_COUNT; i++) {
        init_integers(&buffers[i]);
        valid = valid && read_bound(given[BOUNDS + i], i, &buffers[i]);
        operation.bounds[i] = buffers[i].integers;
    }
    PyObject *result = valid ? run_operation(&operation, given[ARRAY], mode, NULL) : NULL;
    for (int i = 0; i < BOUND_COUNT; i++)
        release_integers(&buffers[i]);
    return result;
}

#define COPY_DOC                                                                                   \
    "copy=True gives new C-contiguous arrays, copy=False gives views, and copy=None gives\n"       \
    "a view where that is C-contiguous and a copy elsewhere.\n"

PyMethodDef array_functions[] = {
    {"split", AS_METHOD(split), METH_FASTCALL | METH_KEYWORDS,
     "split($module, /, array, axis=0, split=None, *, num_outputs=None, copy=True, "
     "out=None)\n--\n\n"
     "ONNX Split: return a list of consecutive parts of `array` along `axis`.\n\n"
     "`split` lists the lengths of the parts. `num_outputs=n` instead gives parts of\n"
     "ceil(length / n), with what is left in the last. With neither, parts have length "
     "1.\n" COPY_DOC "`out` is a list of arrays or DLPack tensors to fill, one for each part."},
    {"split_to_sequence", AS_METHOD(split_to_sequence), METH_FASTCALL | METH_KEYWORDS,
     "split_to_sequence($module, /, array, axis=0, split=None, *, keepdims=True, copy=True)\n--\n\n"
     "ONNX SplitToSequence: return a list of consecutive parts of `array` along `axis`.\n\n"
     "`split` is the length of every part (the last may be shorter) or a list of lengths.\n"
     "Without it, parts have length 1, and keepdims=False drops the axis.\n" COPY_DOC},
    {"slice", AS_METHOD(slice), METH_FASTCALL | METH_KEYWORDS,
     "slice($module, /, array, starts, ends, axes=None, steps=None, *, copy=True)\n--\n\n"
     "ONNX Slice: return starts[i]:ends[i]:steps[i] of each axis axes[i] of `array`.\n\n"
     "Bounds are clamped by the rule of Slice-13, which differs from Python's for negative\n"
     "steps.\n" COPY_DOC},
    {NULL, NULL, 0, NULL},
};
