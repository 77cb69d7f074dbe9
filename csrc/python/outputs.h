/* Makes an operator's results: new arrays, or views. */
#ifndef ONNXSPLIT_OUTPUTS_H
#define ONNXSPLIT_OUTPUTS_H

#include "python/input.h"

#include "core/rules.h"

typedef enum { COPY_ALWAYS, COPY_NEVER, COPY_IF_SCATTERED } CopyMode;

/* Returns a list with one array for each part. */
PyObject *make_parts(const Input *input, const Partition *partition, CopyMode mode);

/* Narrows the input's layout to the window, and returns that as one array. */
PyObject *make_slice(Input *input, const Window *window, CopyMode mode);

#endif
