/* Defines copy_rows, and stream_rows if STREAMING_STORES is defined. The including file defines
 * KERNEL (function attributes), move32 and move64, and for streaming, stream64. */
#include <string.h>

/* From this width on, the C library's memcpy is worth its call. */
enum { MEMCPY_WIDTH = 4096 };

KERNEL static ALWAYS_INLINE void move(char *target, const char *source, int size) {
    if (size == 64)
        move64(target, source);
    else if (size == 32)
        move32(target, source);
    else
        memcpy(target, source, (size_t)size);
}

/* For widths from `size` to twice that. Two moves that overlap need no loop and no tail. */
KERNEL static ALWAYS_INLINE void copy_short_rows(char *target, ptrdiff_t target_stride,
                                                 const char *source, ptrdiff_t source_stride,
                                                 ptrdiff_t rows, ptrdiff_t width, int size) {
    if (width > size) {
        UNROLL(2)
        for (ptrdiff_t row = 0; row < rows; row++) {
            char *to = target + row * target_stride;
            const char *from = source + row * source_stride;
            move(to, from, size);
            move(to + width - size, from + width - size, size);
        }
    } else if (source_stride == 0 && target_stride == size && size <= 8) {
        char item[8]; /* held apart, so that the compiler makes a vector fill of the loop */
        memcpy(item, source, (size_t)size);
        for (ptrdiff_t row = 0; row < rows; row++)
            memcpy(target + row * size, item, (size_t)size);
    } else {
        UNROLL(4)
        for (ptrdiff_t row = 0; row < rows; row++)
            move(target + row * target_stride, source + row * source_stride, size);
    }
}

/* Stores that straddle two cache lines cost double, so only the first and last may. */
KERNEL static ALWAYS_INLINE void copy_long_row(char *target, const char *source, ptrdiff_t width) {
    move64(target, source);
    for (ptrdiff_t at = 64 - (ptrdiff_t)((uintptr_t)target % 64); at < width - 64; at += 64)
        move64(target + at, source + at);
    move64(target + width - 64, source + width - 64);
}

KERNEL static void copy_rows(char *target, ptrdiff_t target_stride, const char *source,
                             ptrdiff_t source_stride, ptrdiff_t rows, ptrdiff_t width) {
#define COPY_SHORT_ROWS(size)                                                                      \
    copy_short_rows(target, target_stride, source, source_stride, rows, width, size)
    if (width >= MEMCPY_WIDTH)
        for (ptrdiff_t row = 0; row < rows; row++)
            memcpy(target + row * target_stride, source + row * source_stride, (size_t)width);
    else if (width > 128)
        for (ptrdiff_t row = 0; row < rows; row++)
            copy_long_row(target + row * target_stride, source + row * source_stride, width);
    else if (width >= 64)
        COPY_SHORT_ROWS(64);
    else if (width >= 32)
        COPY_SHORT_ROWS(32);
    else if (width >= 16)
        COPY_SHORT_ROWS(16);
    else if (width >= 8)
        COPY_SHORT_ROWS(8);
    else if (width >= 4)
        COPY_SHORT_ROWS(4);
    else if (width >= 2)
        COPY_SHORT_ROWS(2);
    else
        COPY_SHORT_ROWS(1);
#undef COPY_SHORT_ROWS
}

#ifdef STREAMING_STORES
/* A streaming store pays only for a whole line, so a line that two rows share is joined first. */
KERNEL static void stream_rows(char *target, const char *source, ptrdiff_t source_stride,
                               ptrdiff_t rows, ptrdiff_t width) {
    ptrdiff_t at = (ptrdiff_t)((0 - (uintptr_t)target) % 64);
    if (at)
        memcpy(target, source, (size_t)at);
    target += at;
    for (;;) {
        for (; at + 64 <= width; at += 64, target += 64)
            stream64(target, source + at);
        ptrdiff_t left = width - at;
        if (--rows == 0) {
            if (left)
                memcpy(target, source + at, (size_t)left);
            return;
        }
        at = 0;
        if (left) {
            char seam[128];
            move64(seam, source + width - 64);
            move64(seam + 64, source + source_stride);
            stream64(target, seam + 64 - left);
            target += 64;
            at = 64 - left;
        }
        source += source_stride;
    }
}

static void fence(void) {
    _mm_sfence();
}
#endif
