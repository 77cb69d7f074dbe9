/* Creates output arrays. Those worth recycling get their data from the buffer cache, which is a
 * NEP 49 handler to NumPy, so they own it like any other array. */
#ifndef ONNXSPLIT_ALLOCATOR_H
#define ONNXSPLIT_ALLOCATOR_H

#include "python/api.h"

/* NumPy's current handler, looked up once for all the outputs of a call. */
typedef struct {
    PyObject *capsule;
    const PyDataMem_Handler *handler;
    size_t recycles_from; /* the smallest output that comes from the cache instead */
} Allocator;

bool allocator_init(void);

bool open_allocator(Allocator *allocator, int64_t output_count);

static inline void close_allocator(Allocator *allocator) {
    Py_XDECREF(allocator->capsule);
}

/* Raises MemoryError if outputs of `bytes` in all cannot fit in the process. */
bool check_room(const Allocator *allocator, size_t bytes);

/* A C-contiguous array of `bytes` bytes, which are not initialized unless they are objects. */
PyObject *new_output(const Allocator *allocator, PyArray_Descr *type, int rank,
                     const npy_intp *dims, size_t bytes);

#endif
