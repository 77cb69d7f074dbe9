/* The shape and memory layout of a tensor. */
#ifndef ONNXSPLIT_SHAPE_H
#define ONNXSPLIT_SHAPE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 64 };

/* Shape inference marks an input length that it does not know as SYMBOLIC. A result that still
 * has the mark equals that length, so its symbol passes through; any other is UNKNOWN. */
enum { LENGTH_UNKNOWN = -1, LENGTH_SYMBOLIC = -2 };

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

typedef struct {
    char *data;
    ptrdiff_t item_size;
    Shape shape;
    ptrdiff_t strides[MAX_RANK];
} Layout;

static inline ptrdiff_t layout_bytes(const Layout *layout) {
    ptrdiff_t bytes = layout->item_size;
    for (int i = 0; i < layout->shape.rank; i++)
        bytes *= (ptrdiff_t)layout->shape.dims[i];
    return bytes;
}

#endif
