/* The copy engine that Split, SplitToSequence and Slice share. */
#ifndef ONNXSPLIT_COPY_H
#define ONNXSPLIT_COPY_H

#include <stdbool.h>

#include "core/shape.h"

typedef struct {
    char *data;
    ptrdiff_t start, length; /* along the job's axis */
} Part;

/* Nothing in a job is empty, and its parts cover the axis in order. */
typedef struct {
    const Layout *source;
    int axis;
    const Part *parts;
    ptrdiff_t part_count;
    /* NULL if the parts are C-contiguous; else the strides of the job's only part. */
    const ptrdiff_t *target_strides;
} CopyJob;

/* How a copy treats the CPU's caches. It never changes the result. */
typedef struct {
    bool streams;    /* stores bypass them */
    bool prefetches; /* the source is likely not in them */
} CacheUse;

/* Sets up the system layer, the kernels' tables, the pool and the cache. Call it once. */
void engine_init(void);

/* The size of copy from which stores bypass the CPU's caches. */
ptrdiff_t streaming_threshold(void);

void copy_parts(const CopyJob *job);

#endif
