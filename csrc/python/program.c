/* Runs the graphs that onnxsplit.backend compiles. For a small input, doing this in Python would
 * cost several times as much as the operators. Values live in numbered slots. */
#include "python/module.h"

enum { INPUT_SLOT, INPUT_NAME, INPUT_TYPE, INPUT_DIMS };
enum { STEP_FUNCTION, STEP_ARGUMENTS, STEP_RESULTS, STEP_LAST_USES };

typedef struct {
    PyObject ob_base;
    PyObject *args; /* the constructor's, from which the other fields are borrowed */
    PyObject *values, *inputs, *steps, *outputs, *bind;
    PyTypeObject *result_type;
} Program;

static Py_ssize_t number_at(PyObject *tuple, Py_ssize_t index) {
    return PyLong_AsSsize_t(PyTuple_GET_ITEM(tuple, index));
}

static bool matches(PyObject *input, PyObject *value) {
    PyArrayObject *array = (PyArrayObject *)value;
    PyObject *dims = PyTuple_GET_ITEM(input, INPUT_DIMS);
    if (!PyArray_CheckExact(value) ||
        (PyObject *)PyArray_DESCR(array) != PyTuple_GET_ITEM(input, INPUT_TYPE))
        return false;
    if (dims == Py_None)
        return true;
    bool fits = PyArray_NDIM(array) == PyTuple_GET_SIZE(dims);
    for (int i = 0; fits && i < PyArray_NDIM(array); i++) {
        Py_ssize_t length = number_at(dims, i);
        fits = length < 0 || length == PyArray_DIM(array, i);
    }
    return fits;
}

/* The usual call: a list or dict of arrays that are just what the graph declares. */
static bool bind_directly(const Program *self, PyObject *given, PyObject **slots) {
    bool by_name = PyDict_CheckExact(given);
    Py_ssize_t count = PyTuple_GET_SIZE(self->inputs);
    bool fits = (by_name || PyList_CheckExact(given) || PyTuple_CheckExact(given)) &&
                PyObject_Size(given) == count;
    for (Py_ssize_t i = 0; fits && i < count; i++) {
        PyObject *input = PyTuple_GET_ITEM(self->inputs, i);
        PyObject *value = by_name ? PyObject_GetItem(given, PyTuple_GET_ITEM(input, INPUT_NAME))
                                  : PySequence_GetItem(given, i);
        if (!value) {
            PyErr_Clear(); /* `bind` words the error */
            return false;
        }
        fits = matches(input, value);
        Py_SETREF(slots[number_at(input, INPUT_SLOT)], value);
    }
    return fits;
}

static bool bind_in_python(const Program *self, PyObject *given, PyObject **slots) {
    PyObject *values = PyObject_CallOneArg(self->bind, given);
    Py_ssize_t count = PyTuple_GET_SIZE(self->values);
    bool done = values && PyTuple_Check(values) && PyTuple_GET_SIZE(values) == count;
    if (values && !done)
        PyErr_SetString(PyExc_TypeError, "bind must return a tuple with a value for every slot");
    for (Py_ssize_t i = 0; done && i < count; i++)
        Py_SETREF(slots[i], Py_NewRef(PyTuple_GET_ITEM(values, i)));
    Py_XDECREF(values);
    return done;
}

static PyObject *gather(PyObject *indices, PyObject *const *slots) {
    PyObject *tuple = PyTuple_New(PyTuple_GET_SIZE(indices));
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(indices); i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(slots[number_at(indices, i)]));
    return tuple;
}

static bool run_step(PyObject *step, PyObject **slots) {
    PyObject *targets = PyTuple_GET_ITEM(step, STEP_RESULTS);
    PyObject *last_uses = PyTuple_GET_ITEM(step, STEP_LAST_USES);
    PyObject *arguments = gather(PyTuple_GET_ITEM(step, STEP_ARGUMENTS), slots);
    PyObject *results =
        arguments ? PyObject_Call(PyTuple_GET_ITEM(step, STEP_FUNCTION), arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    bool done = results != NULL;
    for (Py_ssize_t i = 0; done && i < PyTuple_GET_SIZE(targets); i++) {
        PyObject *result = PySequence_GetItem(results, i);
        done = result != NULL;
        if (done)
            Py_SETREF(slots[number_at(targets, i)], result);
    }
    Py_XDECREF(results);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(last_uses); i++)
        Py_SETREF(slots[number_at(last_uses, i)], Py_NewRef(Py_None));
    return done;
}

static PyObject *collect_outputs(const Program *self, PyObject *const *slots) {
    PyObject *outputs = gather(self->outputs, slots);
    PyObject *arguments = outputs ? PyTuple_Pack(1, outputs) : NULL;
    PyObject *result = arguments ? PyTuple_Type.tp_new(self->result_type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(outputs);
    return result;
}

static PyObject *run(PyObject *object, PyObject *given) {
    const Program *self = (Program *)object;
    Py_ssize_t count = PyTuple_GET_SIZE(self->values);
    PyObject *inline_slots[32];
    PyObject **slots = RESERVE(inline_slots, count);
    if (!slots)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        slots[i] = Py_NewRef(PyTuple_GET_ITEM(self->values, i));
    bool done = bind_directly(self, given, slots) || bind_in_python(self, given, slots);
    for (Py_ssize_t i = 0; done && i < PyTuple_GET_SIZE(self->steps); i++)
        done = run_step(PyTuple_GET_ITEM(self->steps, i), slots);
    PyObject *result = done ? collect_outputs(self, slots) : NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        Py_DECREF(slots[i]);
    release_items(slots, inline_slots);
    return result;
}

static bool is_within(PyObject *number, Py_ssize_t lowest, Py_ssize_t end) {
    int overflow = 1;
    long long value = PyLong_Check(number) ? PyLong_AsLongLongAndOverflow(number, &overflow) : 0;
    return !overflow && value >= lowest && value < end;
}

static bool all_within(PyObject *tuple, Py_ssize_t lowest, Py_ssize_t end) {
    bool valid = PyTuple_Check(tuple);
    for (Py_ssize_t i = 0; valid && i < PyTuple_GET_SIZE(tuple); i++)
        valid = is_within(PyTuple_GET_ITEM(tuple, i), lowest, end);
    return valid;
}

static bool is_quadruple(PyObject *object) {
    return PyTuple_Check(object) && PyTuple_GET_SIZE(object) == 4;
}

/* Checked once here, so that a run can trust every index. */
static bool is_well_formed(const Program *self) {
    Py_ssize_t slots = PyTuple_GET_SIZE(self->values);
    bool valid =
        all_within(self->outputs, 0, slots) && PyType_IsSubtype(self->result_type, &PyTuple_Type);
    for (Py_ssize_t i = 0; valid && i < PyTuple_GET_SIZE(self->inputs); i++) {
        PyObject *input = PyTuple_GET_ITEM(self->inputs, i);
        valid = is_quadruple(input) && is_within(PyTuple_GET_ITEM(input, INPUT_SLOT), 0, slots) &&
                (PyTuple_GET_ITEM(input, INPUT_DIMS) == Py_None ||
                 all_within(PyTuple_GET_ITEM(input, INPUT_DIMS), -1, PY_SSIZE_T_MAX));
    }
    for (Py_ssize_t i = 0; valid && i < PyTuple_GET_SIZE(self->steps); i++) {
        PyObject *step = PyTuple_GET_ITEM(self->steps, i);
        valid = is_quadruple(step);
        for (int part = STEP_ARGUMENTS; valid && part <= STEP_LAST_USES; part++)
            valid = all_within(PyTuple_GET_ITEM(step, part), 0, slots);
    }
    return valid;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Program *self = PyObject_New(Program, type);
    if (!self)
        return NULL;
    self->args = Py_NewRef(args);
    bool parsed =
        PyArg_ParseTuple(args, "O!O!O!O!O!O:Program", &PyTuple_Type, &self->values, &PyTuple_Type,
                         &self->inputs, &PyTuple_Type, &self->steps, &PyTuple_Type, &self->outputs,
                         &PyType_Type, &self->result_type, &self->bind);
    if (parsed && is_well_formed(self))
        return (PyObject *)self;
    if (parsed)
        PyErr_SetString(PyExc_ValueError, "the program is malformed");
    Py_DECREF(self);
    return NULL;
}

static void destroy(PyObject *self) {
    Py_DECREF(((Program *)self)->args);
    PyObject_Free(self);
}

static PyMethodDef methods[] = {{"run", run, METH_O, NULL}, {NULL, NULL, 0, NULL}};

PyTypeObject ProgramType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "onnxsplit._core.Program",
    .tp_doc = "A graph compiled by onnxsplit.backend.",
    .tp_basicsize = sizeof(Program),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_methods = methods,
};
