/* Defines a RowsKernel and a PiecesKernel. The including file defines their names, COPY_ROWS and
 * COPY_PIECES, and KERNEL (function attributes), move32 and move64. */
#include <string.h>

KERNEL static ALWAYS_INLINE void move(char *target, const char *source, int size) {
    if (size == 64)
        move64(target, source);
    else if (size == 32)
        move32(target, source);
    else
        memcpy(target, source, (size_t)size);
}

/* Stores that straddle two cache lines cost double, so only the first and last may. */
KERNEL static ALWAYS_INLINE void copy_long_row(char *target, const char *source, ptrdiff_t width,
                                               ptrdiff_t ahead) {
    move64(target, source);
    for (ptrdiff_t at = 64 - (ptrdiff_t)((uintptr_t)target % 64); at < width - 64; at += 64) {
        if (ahead)
            PREFETCH(source + at + ahead);
        move64(target + at, source + at);
    }
    move64(target + width - 64, source + width - 64);
}

static ALWAYS_INLINE bool stalls_memcpy(const char *target, const char *source) {
    uintptr_t lead = ((uintptr_t)target - (uintptr_t)source) % PAGE_BYTES;
    return lead && lead < MEMCPY_STALL_BYTES;
}

/* How a row is copied. Two moves that overlap serve any width up to twice their size. */
typedef enum { ONE_MOVE, TWO_MOVES, MANY_MOVES, LIBRARY_CALL } Method;

KERNEL static ALWAYS_INLINE void copy_row(char *target, const char *source, ptrdiff_t width,
                                          int size, Method method, ptrdiff_t ahead) {
    if (ahead) {
        PREFETCH(source + ahead);
        if (size == 64 && method != ONE_MOVE)
            PREFETCH(source + ahead + width - 1);
    }
    if (method == LIBRARY_CALL && !stalls_memcpy(target, source))
        memcpy(target, source, (size_t)width);
    else if (method >= MANY_MOVES)
        copy_long_row(target, source, width, ahead);
    else
        move(target, source, size);
    if (method == TWO_MOVES)
        move(target + width - size, source + width - size, size);
}

KERNEL static ALWAYS_INLINE void copy_steps(char *target, const char *source, ptrdiff_t width,
                                            Steps inner, Steps outer, int size, Method method,
                                            ptrdiff_t ahead) {
    for (; outer.count--; target += outer.target_stride, source += outer.source_stride) {
        char *to = target;
        const char *from = source;
        ptrdiff_t left = inner.count;
        /* Unrolled by hand: the compiler's way costs more than a short run does. */
        for (; method <= TWO_MOVES && size <= 16 && left >= 4; left -= 4) {
            UNROLL(4)
            for (int i = 0; i < 4; i++)
                copy_row(to + i * inner.target_stride, from + i * inner.source_stride, width, size,
                         method, ahead);
            to += 4 * inner.target_stride;
            from += 4 * inner.source_stride;
        }
        for (; left; left--, to += inner.target_stride, from += inner.source_stride)
            copy_row(to, from, width, size, method, ahead);
    }
}

KERNEL static ALWAYS_INLINE void copy_grid(Grid grid, ptrdiff_t width, int size, Method method,
                                           ptrdiff_t ahead) {
    const Offset *end = grid.inner + grid.inner_count;
    for (const Offset *outer = grid.outer; outer < grid.outer + grid.outer_count; outer++) {
        char *target = grid.target + outer->target;
        const char *source = grid.source + outer->source;
        if (grid.inner_is_even) { /* reading the offsets would double the time of a short move */
            Steps inner = {grid.inner_count, grid.inner[1].source, grid.inner[1].target};
            copy_steps(target, source, width, inner, (Steps){1, 0, 0}, size, method, ahead);
            continue;
        }
        const Offset *at = grid.inner;
        for (; method <= TWO_MOVES && size <= 16 && end - at >= 4; at += 4) {
            UNROLL(4)
            for (int i = 0; i < 4; i++)
                copy_row(target + at[i].target, source + at[i].source, width, size, method, ahead);
        }
        for (; at < end; at++)
            copy_row(target + at->target, source + at->source, width, size, method, ahead);
    }
}

/* Repeats a broadcast item by doubling what is already written. */
static void fill_grid(char *target, const char *source, ptrdiff_t width, ptrdiff_t count,
                      Steps outer) {
    for (; outer.count--; target += outer.target_stride, source += outer.source_stride) {
        memcpy(target, source, (size_t)width);
        for (ptrdiff_t done = width, step = width; done < count * width; done += step) {
            step = done < MEMCPY_WIDTH ? done : step;
            step = step < count * width - done ? step : count * width - done;
            memcpy(target + done, target, (size_t)step);
        }
    }
}

typedef struct {
    RowsKernel *rows;
    PiecesKernel *pieces;
} Copier;

/* Functions for each way, so that a call sets up only the loop that it runs. */
#define DEFINE_COPY(name, size, method)                                                            \
    KERNEL static void name##_rows(char *target, const char *source, ptrdiff_t width,              \
                                   const Steps *inner, const Steps *outer, ptrdiff_t ahead) {      \
        if ((size) >= 32 && ahead)                                                                 \
            copy_steps(target, source, width, *inner, *outer, size, method, ahead);                \
        else                                                                                       \
            copy_steps(target, source, width, *inner, *outer, size, method, 0);                    \
    }                                                                                              \
    KERNEL static void name##_pieces(const Grid *grid, ptrdiff_t width) {                          \
        if ((size) >= 32 && grid->ahead.source)                                                    \
            copy_grid(*grid, width, size, method, grid->ahead.source);                             \
        else                                                                                       \
            copy_grid(*grid, width, size, method, 0);                                              \
    }                                                                                              \
    static const Copier name = {name##_rows, name##_pieces};
#define DEFINE_COPIES(size)                                                                        \
    DEFINE_COPY(copy_##size, size, ONE_MOVE) DEFINE_COPY(copy_over_##size, size, TWO_MOVES)
DEFINE_COPY(copy_1, 1, ONE_MOVE)
DEFINE_COPIES(2)
DEFINE_COPIES(4)
DEFINE_COPIES(8)
DEFINE_COPIES(16)
DEFINE_COPIES(32)
DEFINE_COPIES(64)
DEFINE_COPY(copy_long, 64, MANY_MOVES)
DEFINE_COPY(copy_very_long, 64, LIBRARY_CALL)

static const Copier *copier_for_width(ptrdiff_t width, bool prefetches) {
    static const Copier *const exact[] = {&copy_1,  &copy_2,  &copy_4, &copy_8,
                                          &copy_16, &copy_32, &copy_64};
    static const Copier *const over[] = {NULL,          &copy_over_2,  &copy_over_4, &copy_over_8,
                                         &copy_over_16, &copy_over_32, &copy_over_64};
    if (width > 128)
        return width >= (prefetches ? COLD_MEMCPY_WIDTH : MEMCPY_WIDTH) ? &copy_very_long
                                                                        : &copy_long;
    int power =
        (width >= 2) + (width >= 4) + (width >= 8) + (width >= 16) + (width >= 32) + (width >= 64);
    return (width == 1 << power ? exact : over)[power];
}

void COPY_ROWS(char *target, const char *source, ptrdiff_t width, const Steps *inner,
               const Steps *outer, ptrdiff_t ahead) {
    if (inner->source_stride == 0 && inner->count >= FILL_COUNT && inner->target_stride == width &&
        width <= 16)
        fill_grid(target, source, width, inner->count, *outer);
    else
        copier_for_width(width, ahead)->rows(target, source, width, inner, outer, ahead);
}

void COPY_PIECES(const Grid *grid, ptrdiff_t width) {
    copier_for_width(width, grid->ahead.source)->pieces(grid, width);
}
