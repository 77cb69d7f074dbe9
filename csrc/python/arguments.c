#include "python/arguments.h"

#include "python/errors.h"

static PyObject *keywords[KEYWORD_COUNT];

bool arguments_init(void) {
#define NAMED(name) [KEY_##name] = #name
    static const char *const texts[KEYWORD_COUNT] = {
        NAMED(array), NAMED(axis),     NAMED(split),  NAMED(num_outputs), NAMED(copy),
        NAMED(out),   NAMED(keepdims), NAMED(starts), NAMED(ends),        NAMED(axes),
        NAMED(steps), NAMED(node),     NAMED(inputs), NAMED(shape),       NAMED(opset),
    };
    for (int i = 0; i < KEYWORD_COUNT; i++) {
        keywords[i] = PyUnicode_InternFromString(texts[i]);
        if (!keywords[i])
            return false;
    }
    return true;
}

static int find_parameter(const Signature *signature, PyObject *name) {
    /* Names written in source code are interned, so identity nearly always settles it. */
    for (int i = 0; i < signature->count; i++)
        if (name == keywords[signature->parameters[i]])
            return i;
    for (int i = 0; i < signature->count; i++)
        if (PyUnicode_Compare(name, keywords[signature->parameters[i]]) == 0)
            return i;
    return -1;
}

bool bind_arguments(const Signature *signature, PyObject *const *positional, Py_ssize_t count,
                    PyObject *const *named_values, PyObject *names,
                    PyObject *values[MAX_PARAMETERS]) {
    const char *function = signature->function;
    for (int i = 0; i < MAX_PARAMETERS; i++)
        values[i] = i < count ? positional[i] : NULL;
    if (count > signature->positional)
        return RAISE_TYPE_ERROR(NULL, "%s() takes at most %d positional arguments, but got %zd",
                                function, signature->positional, count);
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        int index = find_parameter(signature, name);
        if (index < 0)
            return RAISE_TYPE_ERROR(NULL, "%s() got an unexpected keyword argument %R", function,
                                    name);
        if (values[index])
            return RAISE_TYPE_ERROR(NULL, "%s() got multiple values for argument %R", function,
                                    name);
        values[index] = named_values[i];
    }
    for (int i = 0; i < signature->required; i++)
        if (!values[i])
            return RAISE_TYPE_ERROR(NULL, "%s() is missing the required argument %R", function,
                                    keywords[signature->parameters[i]]);
    return true;
}

PyObject *snapshot_sequence(PyObject *sequence, const char *name, const char *items) {
    if (PyList_CheckExact(sequence))
        return PyList_AsTuple(sequence);
    if (PySequence_Check(sequence) && !PyUnicode_Check(sequence) && !PyArray_Check(sequence))
        return PySequence_Tuple(sequence);
    RAISE_TYPE_ERROR(NULL, "%s must be a list of %s, not %s", name, items,
                     Py_TYPE(sequence)->tp_name);
    return NULL;
}
