/* Other libraries' tensors as NumPy arrays, without a copy. */
#ifndef ONNXSPLIT_DLPACK_H
#define ONNXSPLIT_DLPACK_H

#include "python/api.h"

bool dlpack_init(void);

typedef enum {
    TENSOR_IMPORTED,
    TENSOR_ABSENT,   /* the object is no DLPack exporter; nothing is raised */
    TENSOR_DECLINED, /* raised, but the object may have another way to give its values */
    TENSOR_REFUSED,  /* raised for good */
} TensorStatus;

/* Sets `array` to a view of the object's memory. `to_write` refuses an export that is a copy. */
TensorStatus import_tensor(PyObject *object, bool to_write, PyArrayObject **array);

#endif
