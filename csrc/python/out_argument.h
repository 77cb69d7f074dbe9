/* split(..., out=arrays). */
#ifndef ONNXSPLIT_OUT_ARGUMENT_H
#define ONNXSPLIT_OUT_ARGUMENT_H

#include "python/input.h"

#include "core/rules.h"

/* Checks every array of the tuple `out`, then fills them and returns them as a list. */
PyObject *fill_out(const Input *input, const Partition *partition, PyObject *out);

#endif
