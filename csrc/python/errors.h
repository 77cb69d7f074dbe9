/* Turns faults into exceptions. Each function returns false, and takes NULL for `node`. */
#ifndef ONNXSPLIT_ERRORS_H
#define ONNXSPLIT_ERRORS_H

#include "python/api.h"

#include "core/node.h"

/* SplitTypeError is for a tensor of the wrong element type, which is both kinds of mistake. */
extern PyObject *SplitError, *SplitTypeError;

bool errors_init(void);

/* Raises `type` with a PyUnicode_FromFormat message, led by the node's name. */
bool raise_error(const Node *node, PyObject *type, const char *code, const char *format, ...);

bool raise_fault(const Node *node, const Fault *fault);

#define RAISE_TYPE_ERROR(node, ...) raise_error(node, PyExc_TypeError, NULL, __VA_ARGS__)

#endif
