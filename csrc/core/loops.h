/* A strided copy as a list of loops, with as few of them as the strides allow. */
#ifndef ONNXSPLIT_LOOPS_H
#define ONNXSPLIT_LOOPS_H

#include <stdbool.h>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "kernels/kernels.h"

/* One step moves a part's target by target_stride + target_scale * (the part's length). The scale
 * is 0 unless the loop serves several parts. */
typedef struct {
    ptrdiff_t count, source_stride, target_stride, target_scale;
    const Part *parts; /* if not NULL, each step is one of these, and target_stride is FAR_APART */
} Loop;

#define FAR_APART (PTRDIFF_MAX / 1024)

/* Parts are separate allocations, so their distance is taken between integers. */
static inline Offset step_on(Offset offset, const Loop *loop, ptrdiff_t steps) {
    const Part *parts = loop->parts;
    ptrdiff_t shift = parts ? (ptrdiff_t)((uintptr_t)parts[steps].data - (uintptr_t)parts->data)
                            : steps * loop->target_stride;
    return (Offset){offset.source + steps * loop->source_stride, offset.target + shift};
}

/* How many blocks of `extent` steps cover the loop. */
static inline ptrdiff_t count_blocks(const Loop *loop, ptrdiff_t extent) {
    return extent == 1 ? loop->count : extent == loop->count ? 1 : (loop->count - 1) / extent + 1;
}

typedef struct {
    ptrdiff_t piece; /* the bytes of one step of the innermost loop, contiguous on both sides */
    int count;
    Loop at[MAX_RANK]; /* the target's innermost first */
} Loops;

static inline void begin_loops(Loops *loops, ptrdiff_t item_size) {
    loops->piece = item_size;
    loops->count = 0;
}

/* Adds a loop around the others, or merges it into the outermost one or into the piece. */
static inline void push_loop(Loops *loops, Loop loop) {
    if (loop.count == 1)
        return;
    if (loops->count) {
        Loop *inner = &loops->at[loops->count - 1];
        if (loop.source_stride == inner->source_stride * inner->count &&
            loop.target_stride == inner->target_stride * inner->count &&
            loop.target_scale == inner->target_scale * inner->count) {
            inner->count *= loop.count;
            return;
        }
    } else if (loop.source_stride == loops->piece && loop.target_stride == loops->piece) {
        loops->piece *= loop.count;
        return;
    }
    loops->at[loops->count++] = loop;
}

/* Ranks loops by how densely they step through the source. A broadcast loop ranks last. */
static inline size_t source_rank(const Loop *loop) {
    return (size_t)magnitude(loop->source_stride) - 1;
}

/* Whether the innermost loop has at least `fewest` steps, and is the densest in the source too. */
static inline bool has_dense_rows(const Loops *loops, ptrdiff_t fewest) {
    for (int i = 1; i < loops->count; i++)
        if (source_rank(&loops->at[i]) < source_rank(&loops->at[0]))
            return false;
    return loops->count <= 1 || loops->at[0].count >= fewest;
}

/* Lists the loops' indices, the densest in the source first. */
static inline void order_by_source(const Loops *loops, int *order) {
    for (int i = 0; i < loops->count; i++) {
        int at = i;
        for (; at && source_rank(&loops->at[order[at - 1]]) > source_rank(&loops->at[i]); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

#endif
