#include "core/node.h"

#include "core/wire.h"

/* Field numbers and type codes of onnx.proto. */
enum {
    NODE_INPUT = WIRE_TAG(1, WIRE_BYTES),
    NODE_OUTPUT = WIRE_TAG(2, WIRE_BYTES),
    NODE_NAME = WIRE_TAG(3, WIRE_BYTES),
    NODE_OP_TYPE = WIRE_TAG(4, WIRE_BYTES),
    NODE_ATTRIBUTE = WIRE_TAG(5, WIRE_BYTES),
    NODE_DOMAIN = WIRE_TAG(7, WIRE_BYTES),
    FIELD_NAME = WIRE_TAG(1, WIRE_BYTES),
    FIELD_INT = WIRE_TAG(3, WIRE_VARINT),
    FIELD_INTS = WIRE_TAG(8, WIRE_VARINT),
    FIELD_PACKED_INTS = WIRE_TAG(8, WIRE_BYTES),
    FIELD_TYPE = WIRE_TAG(20, WIRE_VARINT),
    FIELD_REFERENCE = WIRE_TAG(21, WIRE_BYTES),
};
enum { TYPE_UNDEFINED = 0, TYPE_INT = 2, TYPE_INTS = 7 };

const char *const operator_names[OP_COUNT] = {"Split", "SplitToSequence", "Slice"};

static const struct {
    const char *name;
    int type;
    unsigned operators;
} known_attributes[ATTRIBUTE_COUNT] = {
    [ATTRIBUTE_STARTS] = {"starts", TYPE_INTS, 1 << OP_SLICE},
    [ATTRIBUTE_ENDS] = {"ends", TYPE_INTS, 1 << OP_SLICE},
    [ATTRIBUTE_AXES] = {"axes", TYPE_INTS, 1 << OP_SLICE},
    [ATTRIBUTE_SPLIT] = {"split", TYPE_INTS, 1 << OP_SPLIT},
    [ATTRIBUTE_AXIS] = {"axis", TYPE_INT, 1 << OP_SPLIT | 1 << OP_SPLIT_TO_SEQUENCE},
    [ATTRIBUTE_NUM_OUTPUTS] = {"num_outputs", TYPE_INT, 1 << OP_SPLIT},
    [ATTRIBUTE_KEEPDIMS] = {"keepdims", TYPE_INT, 1 << OP_SPLIT_TO_SEQUENCE},
};

static inline bool text_is(Text text, const char *expected) {
    size_t i = 0;
    while (i < text.size && expected[i] && text.data[i] == (uint8_t)expected[i])
        i++;
    return i == text.size && !expected[i];
}

static bool fail_malformed(Fault *fault) {
    return fail(fault, "operator", "the node is not a well-formed NodeProto");
}

/* Counts the items of a list attribute, and stores them if `values` is not NULL. */
static int64_t scan_list(Text rest, int64_t *values) {
    int64_t count = 0;
    for (Field field; take_field(&rest, &field);) {
        uint64_t item = (uint64_t)field.integer;
        bool single = field.tag == FIELD_INTS;
        while (single || (field.tag == FIELD_PACKED_INTS && take_varint(&field.bytes, &item))) {
            if (values)
                values[count] = (int64_t)item;
            count++;
            single = false;
        }
    }
    return count;
}

void read_attribute_list(const Attribute *attribute, int64_t *values) {
    scan_list(attribute->message, values);
}

static bool read_attribute(Text message, Node *node, Fault *fault) {
    Text rest = message, name = {0}, reference = {0};
    int64_t type = TYPE_UNDEFINED, implied_type = TYPE_UNDEFINED, value = 0;
    for (Field field; take_field(&rest, &field);) {
        if (field.tag == FIELD_NAME) {
            name = field.bytes;
        } else if (field.tag == FIELD_TYPE) {
            type = field.integer;
        } else if (field.tag == FIELD_REFERENCE) {
            reference = field.bytes;
        } else if (field.tag == FIELD_INT) {
            implied_type = TYPE_INT;
            value = field.integer;
        } else if (field.tag == FIELD_INTS || field.tag == FIELD_PACKED_INTS) {
            implied_type = TYPE_INTS;
        }
    }
    if (rest.size)
        return fail_malformed(fault);
    if (name.size >= 2 && name.data[0] == '_' && name.data[1] == '_')
        return true; /* ONNX leaves such names to tools, and its checker passes over them */
    int index = 0;
    while (index < ATTRIBUTE_COUNT && !text_is(name, known_attributes[index].name))
        index++;
    if (index == ATTRIBUTE_COUNT || !(known_attributes[index].operators >> node->op & 1))
        return fail(fault, "attribute", "the operator has no attribute %T at any opset", &name);
    if (node->attributes[index].present)
        return fail(fault, "attribute", "attribute %T is given twice", &name);
    if (reference.size)
        return fail(fault, "attribute",
                    "attribute %T refers to the function attribute %T, which has no value here",
                    &name, &reference);
    bool is_list = known_attributes[index].type == TYPE_INTS;
    /* Models of IR version 1 do not state the type. */
    if ((type == TYPE_UNDEFINED ? implied_type : type) != known_attributes[index].type)
        return fail(fault, "attribute", "attribute %T must be %s", &name,
                    is_list ? "a list of integers (INTS)" : "one integer (INT)");
    node->attributes[index] =
        (Attribute){true, is_list ? scan_list(message, NULL) : value, message};
    return true;
}

static bool identify_operator(Text op_type, Text domain, Node *node, Fault *fault) {
    if (domain.size && !text_is(domain, "ai.onnx"))
        return fail(fault, "operator", "operator %T is in domain %T, not in '' or 'ai.onnx'",
                    &op_type, &domain);
    for (int op = 0; op < OP_COUNT; op++) {
        if (text_is(op_type, operator_names[op])) {
            node->op = (Operator)op;
            return true;
        }
    }
    return fail(fault, "operator", "operator %T is not Split, SplitToSequence or Slice", &op_type);
}

bool read_node(Text message, Node *node, Fault *fault) {
    *node = (Node){.message = message, .op = OP_COUNT};
    Text rest = message, op_type = {0}, domain = {0}, attributes = {0};
    for (Text before = rest;; before = rest) {
        Field field;
        if (!take_field(&rest, &field))
            break;
        if (field.tag == NODE_INPUT) {
            if (node->input_count < MAX_NODE_INPUTS)
                node->has_input[node->input_count] = field.bytes.size > 0;
            node->input_count++;
        } else if (field.tag == NODE_OUTPUT) {
            node->output_count++;
            node->blank_output_count += field.bytes.size == 0;
            if (!node->first_named_output.size)
                node->first_named_output = field.bytes;
        } else if (field.tag == NODE_NAME) {
            node->name = field.bytes;
        } else if (field.tag == NODE_OP_TYPE) {
            op_type = field.bytes;
        } else if (field.tag == NODE_DOMAIN) {
            domain = field.bytes;
        } else if (field.tag == NODE_ATTRIBUTE && !attributes.size) {
            attributes = before;
        }
    }
    if (rest.size)
        return fail_malformed(fault);
    if (!identify_operator(op_type, domain, node, fault))
        return false;
    for (Field field; take_field(&attributes, &field);)
        if (field.tag == NODE_ATTRIBUTE && !read_attribute(field.bytes, node, fault))
            return false;
    return true;
}

bool next_output(Text *rest, Text *name) {
    for (Field field; take_field(rest, &field);) {
        if (field.tag == NODE_OUTPUT) {
            *name = field.bytes;
            return true;
        }
    }
    return false;
}
