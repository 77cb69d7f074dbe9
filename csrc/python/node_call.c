#include "python/node_call.h"

#include "python/arguments.h"
#include "python/errors.h"

static PyObject *serialize_name;

bool node_call_init(void) {
    serialize_name = PyUnicode_InternFromString("SerializeToString");
    return serialize_name != NULL;
}

static bool read_opset(PyObject *value, int64_t *opset) {
    static const IntegerSpec spec = {.name = "opset"};
    *opset = ANY_OPSET;
    if (!is_given(value))
        return true;
    return read_integer(value, &spec, opset) &&
           (*opset >= 1 ||
            raise_error(NULL, SplitError, "opset", "opset must be at least 1, not %S", value));
}

static void init_node(ParsedNode *parsed) {
    parsed->serialized = NULL;
    for (int i = 0; i <= ATTRIBUTE_SPLIT; i++)
        init_integers(&parsed->lists[i]);
}

bool parse_serialized_node(PyObject *serialized, PyObject *opset, ParsedNode *parsed) {
    init_node(parsed);
    if (!PyBytes_Check(serialized))
        return RAISE_TYPE_ERROR(NULL, "a serialized node must be bytes, not %s",
                                Py_TYPE(serialized)->tp_name);
    parsed->serialized = Py_NewRef(serialized);
    if (!read_opset(opset, &parsed->opset))
        return false;
    Text message = {(const uint8_t *)PyBytes_AS_STRING(serialized),
                    (size_t)PyBytes_GET_SIZE(serialized)};
    Node *node = &parsed->node;
    Fault fault;
    if (!read_node(message, node, &fault) || !check_form(node, parsed->opset, &fault))
        return raise_fault(node, &fault);
    for (int i = 0; i <= ATTRIBUTE_SPLIT; i++) {
        const Attribute *attribute = &node->attributes[i];
        if (!attribute->present)
            continue;
        if (!reserve_integers(&parsed->lists[i], node, attribute->value))
            return false;
        read_attribute_list(attribute, parsed->lists[i].items);
    }
    return true;
}

/* By name, so that onnx need not be imported. */
static bool is_node_proto(PyObject *object) {
    const char *name = Py_TYPE(object)->tp_name, *dot = strrchr(name, '.');
    return strcmp(dot ? dot + 1 : name, "NodeProto") == 0;
}

bool parse_node(PyObject *proto, PyObject *opset, ParsedNode *parsed) {
    init_node(parsed);
    if (!is_node_proto(proto))
        return RAISE_TYPE_ERROR(NULL, "node must be an onnx.NodeProto, not %s",
                                Py_TYPE(proto)->tp_name);
    PyObject *serialized = PyObject_CallMethodNoArgs(proto, serialize_name);
    bool done = serialized && parse_serialized_node(serialized, opset, parsed);
    Py_XDECREF(serialized);
    return done;
}

void release_node(ParsedNode *parsed) {
    for (int i = 0; i <= ATTRIBUTE_SPLIT; i++)
        release_integers(&parsed->lists[i]);
    Py_XDECREF(parsed->serialized);
}

static const char *input_name(const Node *node, int index) {
    return node->op == OP_SLICE ? bound_names[index] : "sizes";
}

/* Gives each input after the data its value. A blank input has None or no entry in `values`. */
static bool match_values(const Node *node, PyObject *const *values, Py_ssize_t count,
                         PyObject *matched[BOUND_COUNT]) {
    Py_ssize_t named = 0, next = 0;
    for (int i = 0; i < BOUND_COUNT; i++)
        named += node->has_input[1 + i];
    for (int i = 0; i < BOUND_COUNT; i++) {
        bool blank_has_entry = next < count && values[next] == Py_None && count - next > named;
        bool takes = node->has_input[1 + i] ? next < count : blank_has_entry;
        matched[i] = takes ? values[next++] : NULL;
        named -= node->has_input[1 + i];
    }
    if (next == count)
        return true;
    return raise_error(node, SplitError, "inputs",
                       "%zd values were passed, more than the node has named inputs", count + 1);
}

static bool read_inputs(const ParsedNode *parsed, PyObject *const *matched, bool unknown_allowed,
                        NodeCall *call) {
    const Node *node = &parsed->node;
    for (int i = 0; i + 1 < node->input_count; i++) {
        if (!node->has_input[1 + i])
            continue;
        IntegerSpec spec = {input_name(node, i), node, allowed_index_types(node, parsed->opset),
                            node->op == OP_SLICE && i != BOUND_AXES};
        if (!is_given(matched[i]) && !unknown_allowed)
            return raise_error(node, SplitError, "inputs", "no value was passed for input %d (%s)",
                               i + 1, spec.name);
        call->inputs[i].integers.kind = INTEGERS_UNKNOWN;
        if (!read_integers(matched[i], &spec, &call->inputs[i]))
            return false;
    }
    return true;
}

/* The bounds of a Slice share one type parameter. */
static bool check_bounds_agree(const Node *node, PyObject *const *matched) {
    PyArrayObject *first = NULL;
    for (int i = 0; i < BOUND_COUNT; i++) {
        if (!matched[i] || !PyArray_Check(matched[i]))
            continue;
        PyArrayObject *array = (PyArrayObject *)matched[i];
        first = first ? first : array;
        if (PyArray_ITEMSIZE(array) != PyArray_ITEMSIZE(first))
            return raise_error(node, SplitTypeError, "index-type",
                               "the bounds mix %S and %S, but must all have one type",
                               PyArray_DESCR(first), PyArray_DESCR(array));
    }
    return true;
}

bool bind_call(const ParsedNode *parsed, PyObject *const *values, Py_ssize_t count,
               bool unknown_allowed, NodeCall *call) {
    const Node *node = &parsed->node;
    for (int i = 0; i < BOUND_COUNT; i++)
        init_integers(&call->inputs[i]);
    PyObject *matched[BOUND_COUNT];
    if (!match_values(node, values, count, matched) ||
        !read_inputs(parsed, matched, unknown_allowed, call))
        return false;
    Operation *operation = &call->operation;
    operation->op = node->op;
    operation->node = node;
    if (node->op == OP_SLICE) {
        for (int i = 0; i < BOUND_COUNT; i++)
            operation->bounds[i] = i != BOUND_STEPS && node->attributes[i].present
                                       ? parsed->lists[i].integers
                                       : call->inputs[i].integers;
        return parsed->opset == ANY_OPSET || check_bounds_agree(node, matched);
    }
    const Attribute *keepdims = &node->attributes[ATTRIBUTE_KEEPDIMS];
    operation->keepdims = !keepdims->present || keepdims->value;
    Integers sizes;
    Fault fault;
    if (!merge_sizes(&parsed->lists[ATTRIBUTE_SPLIT].integers, &call->inputs[0].integers, &sizes,
                     &fault))
        return raise_fault(node, &fault);
    operation->split = split_request(node, sizes);
    return true;
}

void release_call(NodeCall *call) {
    for (int i = 0; i < BOUND_COUNT; i++)
        release_integers(&call->inputs[i]);
}

PyObject *arrange_outputs(const Node *node, PyObject *result) {
    PyObject *entries = result;
    if (result && node->op != OP_SPLIT) {
        entries = PyList_New(1);
        if (entries)
            PyList_SET_ITEM(entries, 0, result);
        else
            Py_DECREF(result);
    }
    Text rest = node->message, name;
    for (Py_ssize_t i = 0; entries && node->blank_output_count && next_output(&rest, &name); i++)
        if (!name.size)
            PyList_SetItem(entries, i, Py_NewRef(Py_None));
    return entries;
}
