/* A job whose parts are copied one by one is cut along one axis into boxes, which share no byte. */
#ifndef ONNXSPLIT_BOX_H
#define ONNXSPLIT_BOX_H

#include <stdbool.h>

#include "core/copy.h"

typedef struct {
    int axis;
    ptrdiff_t boxes;
} Cut;

#define UNCUT ((Cut){0, 1})

/* Whether the first part, and so most likely each, is a permutation rather than plain rows. */
bool is_permuted(const CopyJob *job);

/* Cuts the job into about `wanted` boxes, along the axis that leaves them the longest runs. */
Cut choose_cut(const CopyJob *job, ptrdiff_t wanted, int threads);

/* Copies what each part has of one box. */
void copy_box(const CopyJob *job, Cut cut, ptrdiff_t box, CacheUse use);

#endif
