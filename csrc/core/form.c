#include "core/form.h"

#include <string.h>

enum {
    SPLIT_LOSES_SIZES_INPUT = 2,
    SPLIT_MOVES_SIZES_TO_INPUT = 13,
    SPLIT_GAINS_NUM_OUTPUTS = 18,
    SEQUENCES_BEGIN = 11,
    SLICE_MOVES_BOUNDS_TO_INPUTS = 10,
};

static bool has(const Node *node, AttributeName name) {
    return node->attributes[name].present;
}

SplitRequest split_request(const Node *node, Integers sizes) {
    return (SplitRequest){
        .axis = node->attributes[ATTRIBUTE_AXIS].value,
        .sizes = sizes,
        .has_num_outputs = has(node, ATTRIBUTE_NUM_OUTPUTS),
        .num_outputs = node->attributes[ATTRIBUTE_NUM_OUTPUTS].value,
        .outputs = node->output_count,
    };
}

static bool check_split_opset(const Node *node, int64_t opset, Fault *fault) {
    if (has(node, ATTRIBUTE_NUM_OUTPUTS) && opset < SPLIT_GAINS_NUM_OUTPUTS)
        return fail(fault, "num-outputs-attribute",
                    "the attribute num_outputs exists from opset 18 on, but the opset is %i",
                    opset);
    if (has(node, ATTRIBUTE_SPLIT) && opset >= SPLIT_MOVES_SIZES_TO_INPUT)
        return fail(fault, "sizes-attribute",
                    "sizes are the attribute split, but at opset %i they must be the second input "
                    "(the attribute is for opsets 1 to 12)",
                    opset);
    if (node->has_input[1] && opset >= SPLIT_LOSES_SIZES_INPUT &&
        opset < SPLIT_MOVES_SIZES_TO_INPUT)
        return fail(fault, "sizes-input",
                    "sizes are the second input, but at opset %i they must be the attribute split "
                    "(the input is for opset 13 on)",
                    opset);
    if (!node->has_input[1] && !has(node, ATTRIBUTE_NUM_OUTPUTS) &&
        opset >= SPLIT_GAINS_NUM_OUTPUTS)
        return fail(
            fault, "no-sizes",
            "neither sizes (split) nor num_outputs is given, but opset %i needs one of them",
            opset);
    return true;
}

static bool check_split(const Node *node, int64_t opset, Fault *fault) {
    bool has_sizes = has(node, ATTRIBUTE_SPLIT) || node->has_input[1];
    SplitRequest request =
        split_request(node, (Integers){.kind = has_sizes ? INTEGERS_UNKNOWN : INTEGERS_ABSENT});
    return (opset == ANY_OPSET || check_split_opset(node, opset, fault)) &&
           check_split_request(&request, fault);
}

static bool check_slice(const Node *node, int64_t opset, Fault *fault) {
    bool as_inputs = false, as_attributes = false;
    for (int i = 0; i < BOUND_COUNT; i++) {
        as_inputs |= node->has_input[1 + i];
        as_attributes |= i != BOUND_STEPS && has(node, (AttributeName)i);
    }
    if (as_attributes && opset >= SLICE_MOVES_BOUNDS_TO_INPUTS)
        return fail(fault, "bounds-attribute",
                    "bounds are attributes, but at opset %i they must be inputs (the attributes "
                    "are for opsets 1 to 9)",
                    opset);
    if (as_inputs && opset != ANY_OPSET && opset < SLICE_MOVES_BOUNDS_TO_INPUTS)
        return fail(fault, "bounds-input",
                    "bounds are inputs, but at opset %i they must be attributes (the inputs are "
                    "for opset 10 on)",
                    opset);
    if (as_inputs && as_attributes)
        return fail(fault, "bounds-attribute", "bounds are given both as attributes and as inputs");
    for (int i = BOUND_STARTS; i <= BOUND_ENDS; i++)
        if (!node->has_input[1 + i] && !has(node, (AttributeName)i))
            return fail(fault, "no-bounds", "%s is required, but the node has none",
                        bound_names[i]);
    return true;
}

bool check_form(const Node *node, int64_t opset, Fault *fault) {
    const char *name = operator_names[node->op];
    int most_inputs = node->op == OP_SLICE ? MAX_NODE_INPUTS : 2;
    if (!node->has_input[0])
        return fail(fault, "inputs", "the node has no data input");
    if (node->input_count > most_inputs)
        return fail(fault, "inputs", "the node has %i inputs, but %s takes at most %d",
                    node->input_count, name, most_inputs);
    if (node->op == OP_SPLIT)
        return check_split(node, opset, fault);
    if (node->output_count != 1)
        return fail(fault, "outputs", "the node has %i outputs, but %s has exactly 1",
                    node->output_count, name);
    if (node->op == OP_SLICE)
        return check_slice(node, opset, fault);
    return opset == ANY_OPSET || opset >= SEQUENCES_BEGIN ||
           fail(fault, "opset", "%s exists from opset 11 on, but the opset is %i", name, opset);
}

IndexTypes allowed_index_types(const Node *node, int64_t opset) {
    if (node->op == OP_SPLIT)
        return opset < SPLIT_LOSES_SIZES_INPUT ? INDEX_ANY_WHOLE_NUMBER : INDEX_INT64;
    return opset == ANY_OPSET ? INDEX_ANY_INTEGER : INDEX_INT32_OR_INT64;
}

bool merge_sizes(const Integers *attribute, const Integers *input, Integers *sizes, Fault *fault) {
    bool input_is_known = input->kind == INTEGERS_LIST || input->kind == INTEGERS_SCALAR;
    *sizes = attribute->kind == INTEGERS_ABSENT || input_is_known ? *input : *attribute;
    if (attribute->kind == INTEGERS_ABSENT || !input_is_known)
        return true;
    return (attribute->count == input->count &&
            !memcmp(attribute->values, input->values, (size_t)input->count * sizeof(int64_t))) ||
           fail(fault, "sizes-conflict", "sizes are %L as the attribute but %L as the input",
                attribute->values, attribute->count, input->values, input->count);
}
