/* Gathers neighbouring narrow streams into groups that one shuffle kernel serves at once. */
#ifndef ONNXSPLIT_GROUPS_H
#define ONNXSPLIT_GROUPS_H

#include "core/nest.h"
#include "kernels/kernels.h"

/* The `width` bytes that each row gives to one target. */
typedef struct {
    char *target;
    ptrdiff_t target_stride;
    ptrdiff_t source_offset, width;
    ptrdiff_t part_length;
} Stream;

static inline bool stream_is_dense(const Stream *stream) {
    return stream->target_stride == stream->width;
}

typedef struct {
    int stream_count;
    const Shuffler *shuffler; /* NULL for one stream that is copied row by row */
    ptrdiff_t block_rows;     /* the fewest rows that the kernel takes */
    ptrdiff_t margin_rows;    /* how far its loads and stores reach past its last row */
    ShufflePlan plan;
} Group;

void groups_init(void);

/* Plans the best group that starts at `streams`, for runs of `rows` rows. */
void plan_group(const Nest *nest, const Stream *streams, int available, ptrdiff_t rows,
                Group *group);

/* Whether the plan for the streams at `planned` also fits those at `streams`. */
bool group_fits(const Group *group, const Stream *planned, const Stream *streams, int available);

#endif
