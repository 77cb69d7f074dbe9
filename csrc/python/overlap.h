/* Proves that the arrays of `out=` share no memory with the input, each other or themselves. */
#ifndef ONNXSPLIT_OVERLAP_H
#define ONNXSPLIT_OVERLAP_H

#include "python/api.h"

/* `arrays` holds `count` outputs and then the input, none of a subclass. Raises on overlap. */
bool check_no_overlap(PyArrayObject *const *arrays, Py_ssize_t count);

#endif
