/* Plain C, for any CPU. */
#include <string.h>

#include "kernels/kernels.h"

#define KERNEL

static inline void move32(char *target, const char *source) {
    memcpy(target, source, 32);
}

static inline void move64(char *target, const char *source) {
    memcpy(target, source, 64);
}

#include "kernels/rows_template.h"

const KernelSet portable_kernels = {.name = "portable", .copy_rows = copy_rows};

void portable_copy_rows(char *target, ptrdiff_t target_stride, const char *source,
                        ptrdiff_t source_stride, ptrdiff_t rows, ptrdiff_t width) {
    copy_rows(target, target_stride, source, source_stride, rows, width);
}
