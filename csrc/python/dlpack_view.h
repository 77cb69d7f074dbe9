/* Holds a DLPack export, and views it as an array. An *owner* is an object that releases the export
 * when it is freed. */
#ifndef ONNXSPLIT_DLPACK_VIEW_H
#define ONNXSPLIT_DLPACK_VIEW_H

#include "python/api.h"

#include "python/dlpack_abi.h"

/* These return an owner. If they fail, nothing is left to release. */
PyObject *own_versioned(DlVersioned *exported);
PyObject *take_capsule(PyObject *capsule);

const DlTensor *tensor_of(PyObject *owner);

/* An array that keeps `owner` alive. */
PyArrayObject *view_export(PyObject *owner, bool to_write);

#endif
