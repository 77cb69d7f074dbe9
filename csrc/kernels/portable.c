/* Plain C, for any CPU. */
#include <string.h>

#include "kernels/kernels.h"

#define KERNEL
#define COPY_ROWS portable_copy_rows
#define COPY_PIECES portable_copy_pieces

static inline void move32(char *target, const char *source) {
    memcpy(target, source, 32);
}

static inline void move64(char *target, const char *source) {
    memcpy(target, source, 64);
}

#include "kernels/rows_template.h"
