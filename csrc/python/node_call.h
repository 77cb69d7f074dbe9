/* A node that has been read and checked, and one call of it with values for its inputs. */
#ifndef ONNXSPLIT_NODE_CALL_H
#define ONNXSPLIT_NODE_CALL_H

#include "python/integers.h"
#include "python/operation.h"

/* It points into itself, so it cannot be moved. */
typedef struct {
    PyObject *serialized;
    int64_t opset;
    Node node;
    IntegerBuffer lists[ATTRIBUTE_SPLIT + 1]; /* the list attributes, by AttributeName */
} ParsedNode;

bool node_call_init(void);

/* Call release_node afterwards, whatever the result. `opset` may be NULL or None. */
bool parse_node(PyObject *proto, PyObject *opset, ParsedNode *parsed);
bool parse_serialized_node(PyObject *serialized, PyObject *opset, ParsedNode *parsed);
void release_node(ParsedNode *parsed);

typedef struct {
    Operation operation;
    IntegerBuffer inputs[BOUND_COUNT];
} NodeCall;

/* `values` are those after the data. With `unknown_allowed`, one that is None or left out stands
 * for a value known only at run time. Call release_call afterwards, whatever the result. */
bool bind_call(const ParsedNode *parsed, PyObject *const *values, Py_ssize_t count,
               bool unknown_allowed, NodeCall *call);
void release_call(NodeCall *call);

/* Makes an operation's result, which it steals, into one entry for each output of the node. */
PyObject *arrange_outputs(const Node *node, PyObject *result);

#endif
