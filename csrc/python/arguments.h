/* Matches a fastcall's arguments to a table of parameters. */
#ifndef ONNXSPLIT_ARGUMENTS_H
#define ONNXSPLIT_ARGUMENTS_H

#include "python/api.h"

typedef enum {
    KEY_array,
    KEY_axis,
    KEY_split,
    KEY_num_outputs,
    KEY_copy,
    KEY_out,
    KEY_keepdims,
    KEY_starts,
    KEY_ends,
    KEY_axes,
    KEY_steps,
    KEY_node,
    KEY_inputs,
    KEY_shape,
    KEY_opset,
    KEYWORD_COUNT,
} Keyword;

enum { MAX_PARAMETERS = 6 };

typedef struct {
    const char *function;
    int required, positional, count;
    Keyword parameters[MAX_PARAMETERS];
} Signature;

bool arguments_init(void);

/* Fills `values` with borrowed references, and NULL where an argument was left out. The values of
 * `names` follow the positional ones at `named_values`. */
bool bind_arguments(const Signature *signature, PyObject *const *positional, Py_ssize_t count,
                    PyObject *const *named_values, PyObject *names,
                    PyObject *values[MAX_PARAMETERS]);

static inline bool is_given(const PyObject *value) {
    return value && value != Py_None;
}

/* A tuple of a sequence's items, which user code cannot change while they are read. */
PyObject *snapshot_sequence(PyObject *sequence, const char *name, const char *items);

#endif
