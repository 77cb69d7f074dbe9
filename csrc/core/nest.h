/* A copy as a nest of loops: outer loops, then rows, then columns.
 *
 * The rows of the source feed one or more streams, each written in order. A stream is a part, or
 * one index of the split axis where the target has other axes within that. */
#ifndef ONNXSPLIT_NEST_H
#define ONNXSPLIT_NEST_H

#include <stdbool.h>

#include "core/copy.h"
#include "core/loops.h"
#include "core/tuning.h"

typedef struct {
    ptrdiff_t begin, end;
} Range;

typedef struct {
    const char *source;
    Loop rows, columns;
    ptrdiff_t piece;        /* the contiguous bytes of one column in one row */
    bool stream_per_column; /* else each part is one stream */
    const Part *parts;      /* ranges of the columns */
    ptrdiff_t part_count;
    int outer_count;
    Loop outer[MAX_RANK]; /* innermost first. Each step of the first is a run of rows */
} Nest;

/* Plans all parts as one pass over the source, if their axis is the innermost in memory and the
 * rows around it are in order. */
bool plan_jointly(const CopyJob *job, Nest *nest);

/* Plans one stream, to a part of length 1. Returns its bytes. */
ptrdiff_t plan_rows(const Loops *loops, const char *source, const Part *part, Nest *nest);

/* Copies the share of a nest that [begin, end) is of its bytes. Ranges that tile the whole write
 * every byte of the targets, and no two of them write the same byte. */
void run_nest(const Nest *nest, ptrdiff_t begin, ptrdiff_t end, CacheUse use);

/* Copies the whole of a nest that is too small to repay tiles and shuffles, or returns false. */
bool run_small_nest(const Nest *nest);

const Part *find_part(const Part *parts, ptrdiff_t count, ptrdiff_t index);

static inline ptrdiff_t count_streams(const Nest *nest) {
    return nest->stream_per_column ? nest->columns.count : nest->part_count;
}

#endif
