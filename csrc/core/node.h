/* A NodeProto of one of our operators, read from its serialized bytes, which it points into. */
#ifndef ONNXSPLIT_NODE_H
#define ONNXSPLIT_NODE_H

#include "core/rules.h"

typedef enum { OP_SPLIT, OP_SPLIT_TO_SEQUENCE, OP_SLICE, OP_COUNT } Operator;
extern const char *const operator_names[OP_COUNT];

/* The first three match BOUND_STARTS, BOUND_ENDS and BOUND_AXES. */
typedef enum {
    ATTRIBUTE_STARTS,
    ATTRIBUTE_ENDS,
    ATTRIBUTE_AXES,
    ATTRIBUTE_SPLIT,
    ATTRIBUTE_AXIS,
    ATTRIBUTE_NUM_OUTPUTS,
    ATTRIBUTE_KEEPDIMS,
    ATTRIBUTE_COUNT,
} AttributeName;

enum { MAX_NODE_INPUTS = 1 + BOUND_COUNT };

typedef struct {
    bool present;
    int64_t value; /* of a list, its length */
    Text message;
} Attribute;

typedef struct {
    Text message, name, first_named_output;
    Operator op; /* OP_COUNT until it is known */
    int64_t input_count, output_count, blank_output_count;
    bool has_input[MAX_NODE_INPUTS];
    Attribute attributes[ATTRIBUTE_COUNT];
} Node;

bool read_node(Text message, Node *node, Fault *fault);

/* Writes the `attribute->value` items of a list attribute. */
void read_attribute_list(const Attribute *attribute, int64_t *values);

/* Steps through the output names, from `rest = node->message`. */
bool next_output(Text *rest, Text *name);

#endif
