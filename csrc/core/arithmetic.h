/* Small helpers for sizes and strides. */
#ifndef ONNXSPLIT_ARITHMETIC_H
#define ONNXSPLIT_ARITHMETIC_H

#include <stddef.h>

static inline ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) {
    return a < b ? a : b;
}

static inline ptrdiff_t larger(ptrdiff_t a, ptrdiff_t b) {
    return a > b ? a : b;
}

static inline ptrdiff_t magnitude(ptrdiff_t stride) {
    return stride < 0 ? -stride : stride;
}

#endif
