#include "python/operation.h"

#include "python/errors.h"
#include "python/out_argument.h"

bool resolve_operation(const Operation *operation, const Shape *shape, Resolution *resolution) {
    const SplitRequest *split = &operation->split;
    Fault fault;
    bool valid;
    if (operation->op == OP_SPLIT)
        valid = resolve_split(shape, split, &resolution->partition, &fault);
    else if (operation->op == OP_SLICE)
        valid = resolve_slice(shape, operation->bounds, &resolution->window, &fault);
    else
        valid = resolve_sequence(shape, split->axis, &split->sizes, operation->keepdims,
                                 &resolution->partition, &fault);
    if (!valid)
        raise_fault(operation->node, &fault);
    return valid;
}

PyObject *run_operation(const Operation *operation, PyObject *data, CopyMode mode, PyObject *out) {
    Input input;
    if (!open_input(data, mode != COPY_ALWAYS, &input))
        return NULL;
    Resolution resolution;
    PyObject *result;
    if (!resolve_operation(operation, &input.layout.shape, &resolution))
        result = NULL;
    else if (operation->op == OP_SLICE)
        result = make_slice(&input, &resolution.window, mode);
    else if (out)
        result = fill_out(&input, &resolution.partition, out);
    else
        result = make_parts(&input, &resolution.partition, mode);
    close_input(&input);
    return result;
}
