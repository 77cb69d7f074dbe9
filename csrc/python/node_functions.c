/* run_node, prepare_node and the PreparedNode type. */
#include "python/module.h"

#include "python/arguments.h"
#include "python/errors.h"
#include "python/node_call.h"

static PyObject *run_parsed(const ParsedNode *parsed, PyObject *const *values, Py_ssize_t count) {
    if (count == 0 || values[0] == Py_None) {
        raise_error(&parsed->node, SplitError, "inputs", "no value was passed for the data input");
        return NULL;
    }
    NodeCall call;
    PyObject *result = NULL;
    if (bind_call(parsed, values + 1, count - 1, false, &call))
        result = run_operation(&call.operation, values[0], COPY_ALWAYS, NULL);
    release_call(&call);
    return arrange_outputs(&parsed->node, result);
}

static PyObject *run_node(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                          PyObject *names) {
    enum { NODE, INPUTS, OPSET };
    static const Signature signature = {"run_node", 2, 2, 3, {KEY_node, KEY_inputs, KEY_opset}};
    PyObject *given[MAX_PARAMETERS];
    if (!bind_arguments(&signature, args, count, args + count, names, given))
        return NULL;
    PyObject *inputs = snapshot_sequence(given[INPUTS], "inputs", "values, one for each input");
    if (!inputs)
        return NULL;
    ParsedNode parsed;
    PyObject *result = NULL;
    if (parse_node(given[NODE], given[OPSET], &parsed))
        result = run_parsed(&parsed, PySequence_Fast_ITEMS(inputs), PyTuple_GET_SIZE(inputs));
    release_node(&parsed);
    Py_DECREF(inputs);
    return result;
}

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    ParsedNode parsed;
} PreparedNode;

static PyObject *call_prepared(PyObject *self, PyObject *const *args, size_t count,
                               PyObject *names) {
    if (names && PyTuple_GET_SIZE(names)) {
        RAISE_TYPE_ERROR(NULL, "a prepared node takes its inputs by position, not by keyword");
        return NULL;
    }
    return run_parsed(&((PreparedNode *)self)->parsed, args, PyVectorcall_NARGS(count));
}

static PyObject *new_prepared(bool (*parse)(PyObject *, PyObject *, ParsedNode *), PyObject *node,
                              PyObject *opset) {
    PreparedNode *self = PyObject_New(PreparedNode, &PreparedNodeType);
    if (!self)
        return NULL;
    self->call = call_prepared;
    if (!parse(node, opset, &self->parsed))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *prepare_node(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                              PyObject *names) {
    static const Signature signature = {"prepare_node", 1, 1, 2, {KEY_node, KEY_opset}};
    PyObject *given[MAX_PARAMETERS];
    if (!bind_arguments(&signature, args, count, args + count, names, given))
        return NULL;
    return new_prepared(parse_node, given[0], given[1]);
}

/* Stored pickles call PreparedNode(serialized_node, opset), so this signature must stay. */
static PyObject *unpickle(PyTypeObject *Py_UNUSED(type), PyObject *args,
                          PyObject *Py_UNUSED(keywords)) {
    PyObject *serialized, *opset;
    if (!PyArg_ParseTuple(args, "OO:PreparedNode", &serialized, &opset))
        return NULL;
    return new_prepared(parse_serialized_node, serialized, opset);
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const ParsedNode *parsed = &((PreparedNode *)self)->parsed;
    if (parsed->opset == ANY_OPSET)
        return Py_BuildValue("O(OO)", Py_TYPE(self), parsed->serialized, Py_None);
    return Py_BuildValue("O(OL)", Py_TYPE(self), parsed->serialized, (long long)parsed->opset);
}

static PyObject *represent(PyObject *self) {
    const Node *node = &((PreparedNode *)self)->parsed.node;
    return PyUnicode_FromFormat("<prepared %s node with %lld outputs>", operator_names[node->op],
                                (long long)node->output_count);
}

static void destroy(PyObject *self) {
    release_node(&((PreparedNode *)self)->parsed);
    PyObject_Free(self);
}

static PyMethodDef prepared_methods[] = {
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyTypeObject PreparedNodeType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "onnxsplit.PreparedNode",
    .tp_doc = "A node parsed by prepare_node. Call it with the node's inputs.",
    .tp_basicsize = sizeof(PreparedNode),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(PreparedNode, call),
    .tp_call = PyVectorcall_Call,
    .tp_new = unpickle,
    .tp_dealloc = destroy,
    .tp_repr = represent,
    .tp_methods = prepared_methods,
};

#define OPSET_DOC                                                                                  \
    "With `opset`, the node must have the form of that opset; without, it is read by the\n"        \
    "form that it has."

PyMethodDef node_functions[] = {
    {"run_node", AS_METHOD(run_node), METH_FASTCALL | METH_KEYWORDS,
     "run_node($module, /, node, inputs, *, opset=None)\n--\n\n"
     "Run a Split, SplitToSequence or Slice NodeProto; return one entry for each output.\n\n"
     "A sequence is one entry, a list. An output named \"\" gives None.\n" OPSET_DOC},
    {"prepare_node", AS_METHOD(prepare_node), METH_FASTCALL | METH_KEYWORDS,
     "prepare_node($module, /, node, *, opset=None)\n--\n\n"
     "Parse a node once. The result is picklable, and prepared(*inputs) is "
     "run_node.\n\n" OPSET_DOC},
    {NULL, NULL, 0, NULL},
};
