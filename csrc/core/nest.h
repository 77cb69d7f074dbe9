/* A copy as a nest of loops: outer loops, then rows, then columns.
 *
 * Every layout comes down to rows of the source that feed one or more streams, each written in
 * order. The parts of a narrow Split are streams, and so are the columns of a transposition. */
#ifndef ONNXSPLIT_NEST_H
#define ONNXSPLIT_NEST_H

#include <stdbool.h>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/tuning.h"

/* One step moves a part's target by target_stride + target_scale * (the part's length). */
typedef struct {
    ptrdiff_t count, source_stride, target_stride, target_scale;
} Loop;

typedef struct {
    const char *source;
    Loop rows, columns;
    ptrdiff_t piece;        /* the contiguous bytes of one column in one row */
    bool stream_per_column; /* else each part is one stream */
    const Part *parts;      /* ranges of the columns */
    ptrdiff_t part_count;
    Part only_part;
    int outer_count;
    Loop outer[MAX_RANK]; /* innermost first. Each step of the first is a run of rows */
} Nest;

/* Plans all parts as one pass over the source, if their axis is the innermost in memory. */
bool plan_jointly(const CopyJob *job, Nest *nest);

void plan_part(const CopyJob *job, const Part *part, Nest *nest);

/* Copies the share of a nest that [begin, end) is of its bytes. Ranges that tile the whole write
 * every byte of the targets, and no two of them write the same byte. */
void run_nest(const Nest *nest, ptrdiff_t begin, ptrdiff_t end, bool streaming);

/* Copies the whole of a nest that is too small to repay tiles and shuffles, or returns false. */
bool run_small_nest(const Nest *nest);

const Part *find_part(const Part *parts, ptrdiff_t count, ptrdiff_t index);

static inline ptrdiff_t count_streams(const Nest *nest) {
    return nest->stream_per_column ? nest->columns.count : nest->part_count;
}

#endif
