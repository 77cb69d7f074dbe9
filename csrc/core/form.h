/* Which form of each operator an opset allows. A new opset changes this pair of files. */
#ifndef ONNXSPLIT_FORM_H
#define ONNXSPLIT_FORM_H

#include "core/node.h"

/* Read the node by the form that it has. */
enum { ANY_OPSET = 0 };

/* The element types that a tensor of sizes or bounds may have. */
typedef enum {
    INDEX_ANY_INTEGER,
    INDEX_ANY_WHOLE_NUMBER,
    INDEX_INT32_OR_INT64,
    INDEX_INT64,
} IndexTypes;

bool check_form(const Node *node, int64_t opset, Fault *fault);

IndexTypes allowed_index_types(const Node *node, int64_t opset);

/* A Split node's request, with the sizes that its attribute or its input holds. */
SplitRequest split_request(const Node *node, Integers sizes);

/* Where Split has sizes as an attribute and as an input, they must be the same. */
bool merge_sizes(const Integers *attribute, const Integers *input, Integers *sizes, Fault *fault);

#endif
