/* From shapes and strides to a loop nest: merges dimensions, then chooses the rows. */
#include "core/nest.h"

static const Loop ONCE = {1, 0, 0, 0, NULL};

const Part *find_part(const Part *parts, ptrdiff_t count, ptrdiff_t index) {
    while (count > 1) {
        ptrdiff_t half = count / 2;
        parts += parts[half].start <= index ? half : 0;
        count -= half;
    }
    return parts;
}

static void take_loops(Nest *nest, const Loops *loops) {
    nest->piece = loops->piece;
    nest->rows = loops->count ? loops->at[0] : ONCE;
    nest->outer_count = loops->count ? loops->count - 1 : 0;
    nest->outer[0] = ONCE;
    for (int i = 0; i < nest->outer_count; i++)
        nest->outer[i] = loops->at[i + 1];
}

ptrdiff_t plan_rows(const Loops *loops, const char *source, const Part *part, Nest *nest) {
    take_loops(nest, loops);
    nest->source = source;
    nest->columns = (Loop){1, loops->piece, loops->piece, 0, NULL};
    nest->stream_per_column = false;
    nest->parts = part;
    nest->part_count = 1;
    ptrdiff_t bytes = loops->piece;
    for (int i = 0; i < loops->count; i++)
        bytes *= loops->at[i].count;
    return bytes;
}

static bool suits_one_pass(const CopyJob *job, const Nest *nest, const Loops *loops) {
    const Loop *columns = &nest->columns;
    ptrdiff_t span = magnitude(columns->source_stride) * columns->count;
    if (!nest->stream_per_column)
        return has_dense_rows(loops, FEWEST_JOINT_ROWS) || span / job->part_count >= UNTILED_PIECE;
    /* Parts that each fill a line by themselves gain nothing from being read together. */
    return loops->count && loops->piece <= NARROW_PIECE && job->part_count > 1 &&
           source_rank(columns) < source_rank(&loops->at[0]) &&
           span / job->part_count < CACHE_LINE && has_dense_rows(loops, FEWEST_JOINT_ROWS);
}

bool plan_jointly(const CopyJob *job, Nest *nest) {
    if (job->target_strides)
        return false;
    const Layout *source = job->source;
    const int64_t *dims = source->shape.dims;
    Loops loops;
    begin_loops(&loops, source->item_size);
    ptrdiff_t dense_stride = source->item_size, axis_stride = source->strides[job->axis];
    for (int i = source->shape.rank - 1; i > job->axis; i--) {
        push_loop(&loops, (Loop){(ptrdiff_t)dims[i], source->strides[i], dense_stride, 0, NULL});
        dense_stride *= (ptrdiff_t)dims[i];
    }
    nest->stream_per_column = loops.count > 0 || axis_stride != loops.piece;
    /* A stream is written in order, which a column within a part's row is not. */
    if (nest->stream_per_column && !loops.count && job->part_count < dims[job->axis])
        return false;
    nest->columns = (Loop){(ptrdiff_t)dims[job->axis], axis_stride, dense_stride, 0, NULL};
    for (int i = job->axis - 1; i >= 0; i--) {
        push_loop(&loops, (Loop){(ptrdiff_t)dims[i], source->strides[i], 0, dense_stride, NULL});
        dense_stride *= (ptrdiff_t)dims[i];
    }
    if (!suits_one_pass(job, nest, &loops))
        return false;
    take_loops(nest, &loops);
    nest->source = source->data;
    nest->parts = job->parts;
    nest->part_count = job->part_count;
    return true;
}
