/* One use of an operator, with its arguments read. Functions and nodes both come down to this. */
#ifndef ONNXSPLIT_OPERATION_H
#define ONNXSPLIT_OPERATION_H

#include "python/outputs.h"

#include "core/node.h"

typedef struct {
    Operator op;
    const Node *node;   /* for messages; may be NULL */
    SplitRequest split; /* SplitToSequence uses its axis and sizes */
    bool keepdims;
    Integers bounds[BOUND_COUNT];
} Operation;

/* What the rules make of an operation on some shape. */
typedef union {
    Partition partition;
    Window window; /* for Slice */
} Resolution;

bool resolve_operation(const Operation *operation, const Shape *shape, Resolution *resolution);

/* Returns an array for Slice, and a list of arrays otherwise. `out` is a tuple or NULL. */
PyObject *run_operation(const Operation *operation, PyObject *data, CopyMode mode, PyObject *out);

#endif
