/* Matches a fastcall's arguments to a table of parameters. */
#ifndef ONNXSPLIT_ARGUMENTS_H
#define ONNXSPLIT_ARGUMENTS_H

#include "python/api.h"

#define FOR_EACH_KEYWORD(DO)                                                                       \
    DO(array)                                                                                      \
    DO(axis)                                                                                       \
    DO(split)                                                                                      \
    DO(num_outputs) DO(copy) DO(out) DO(keepdims) DO(starts) DO(ends) DO(axes) DO(steps) DO(node)  \
        DO(inputs) DO(shape) DO(opset)

#define KEYWORD_CONSTANT(name) KEY_##name,
typedef enum { FOR_EACH_KEYWORD(KEYWORD_CONSTANT) KEYWORD_COUNT } Keyword;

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
