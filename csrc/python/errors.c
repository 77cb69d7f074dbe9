#include "python/errors.h"

PyObject *SplitError, *SplitTypeError;

bool errors_init(void) {
    PyObject *defaults = Py_BuildValue("{ss}", "code", "");
    if (!defaults)
        return false;
    SplitError = PyErr_NewExceptionWithDoc(
        "onnxsplit.SplitError", "A broken ONNX rule. The attribute `code` names the rule.",
        PyExc_ValueError, defaults);
    Py_DECREF(defaults);
    PyObject *bases = SplitError ? PyTuple_Pack(2, SplitError, PyExc_TypeError) : NULL;
    if (!bases)
        return false;
    SplitTypeError = PyErr_NewExceptionWithDoc("onnxsplit._core.SplitTypeError",
                                               "A tensor has the wrong element type.", bases, NULL);
    Py_DECREF(bases);
    return SplitTypeError != NULL;
}

/* The name goes through repr, so control characters in it stay text. */
static PyObject *name_the_node(const Node *node, PyObject *message) {
    if (!node)
        return Py_NewRef(message);
    const char *kind = node->op == OP_COUNT ? "Node" : operator_names[node->op];
    Text text = node->name.size ? node->name : node->first_named_output;
    if (!text.size)
        return PyUnicode_FromFormat("%s: %U", kind, message);
    PyObject *name =
        PyUnicode_DecodeUTF8((const char *)text.data, (Py_ssize_t)text.size, "replace");
    if (!name)
        return NULL;
    PyObject *named = PyUnicode_FromFormat(node->name.size ? "%s %R: %U" : "%s (output %R): %U",
                                           kind, name, message);
    Py_DECREF(name);
    return named;
}

static bool set_code(PyObject *error, const char *code) {
    PyObject *text = PyUnicode_FromString(code);
    bool done = text && PyObject_SetAttrString(error, "code", text) == 0;
    Py_XDECREF(text);
    return done;
}

bool raise_error(const Node *node, PyObject *type, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *named = message ? name_the_node(node, message) : NULL;
    PyObject *error = named ? PyObject_CallOneArg(type, named) : NULL;
    if (error && (!code || set_code(error, code)))
        PyErr_SetObject(type, error);
    Py_XDECREF(error);
    Py_XDECREF(named);
    Py_XDECREF(message);
    return false;
}

bool raise_fault(const Node *node, const Fault *fault) {
    return raise_error(node, SplitError, fault->code, "%s", fault->message);
}
