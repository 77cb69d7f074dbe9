/* From shapes and strides to a loop nest: merges dimensions, then chooses rows and columns. */
#include "core/nest.h"

static const Loop ONCE = {1, 0, 0, 0};

const Part *find_part(const Part *parts, ptrdiff_t count, ptrdiff_t index) {
    while (count > 1) {
        ptrdiff_t half = count / 2;
        parts += parts[half].start <= index ? half : 0;
        count -= half;
    }
    return parts;
}

/* While a nest is planned, `outer` is a stack of the loops without a role, innermost first. */
static void push_loop(Nest *nest, Loop loop) {
    if (loop.count == 1)
        return;
    if (nest->outer_count) {
        Loop *inner = &nest->outer[nest->outer_count - 1];
        if (loop.source_stride == inner->source_stride * inner->count &&
            loop.target_stride == inner->target_stride * inner->count &&
            loop.target_scale == inner->target_scale * inner->count) {
            inner->count *= loop.count;
            return;
        }
    } else if (loop.source_stride == nest->piece && loop.target_stride == nest->piece) {
        nest->piece *= loop.count;
        return;
    }
    nest->outer[nest->outer_count++] = loop;
}

static Loop take_loop(Nest *nest, int index) {
    if (index >= nest->outer_count)
        return ONCE;
    Loop loop = nest->outer[index];
    nest->outer_count--;
    for (int i = index; i < nest->outer_count; i++)
        nest->outer[i] = nest->outer[i + 1];
    return loop;
}

/* The loop with the smallest steps through the source, broadcast loops aside; or -1. */
static int densest_loop(const Nest *nest) {
    int densest = -1;
    for (int i = 0; i < nest->outer_count; i++) {
        ptrdiff_t stride = magnitude(nest->outer[i].source_stride);
        if (stride && (densest < 0 || stride < magnitude(nest->outer[densest].source_stride)))
            densest = i;
    }
    return densest;
}

static void make_innermost(Nest *nest, int index) {
    Loop loop = nest->outer[index];
    for (int i = index; i > 0; i--)
        nest->outer[i] = nest->outer[i - 1];
    nest->outer[0] = loop;
}

/* Kernels run the rows and the first outer loop, so those two should be long and share lines. */
static void choose_rows(Nest *nest) {
    nest->rows = take_loop(nest, 0);
    if (nest->outer_count == 0)
        nest->outer[0] = ONCE;
    if (nest->outer_count < 2)
        return;
    const Loop *outer = nest->outer;
    int densest = densest_loop(nest);
    if (densest > 0 && nest->piece <= NARROW_PIECE && !nest->stream_per_column &&
        magnitude(outer[densest].source_stride) < magnitude(nest->rows.source_stride))
        make_innermost(nest, densest);
    ptrdiff_t rows = nest->rows.count * outer[0].count;
    if (rows >= SMALL_TILE_ROWS || rows * nest->columns.count * nest->piece >= SMALL_TILE_BYTES)
        return;
    int longest = 0;
    for (int i = 1; i < nest->outer_count; i++)
        longest = outer[i].count > 2 * outer[longest].count ? i : longest;
    make_innermost(nest, longest);
}

static void begin_nest(Nest *nest, const Layout *source) {
    nest->source = source->data;
    nest->piece = source->item_size;
    nest->outer_count = 0;
    nest->stream_per_column = false;
}

/* Setting up a stream costs about as much as copying a tile's rows one by one. */
static bool repays_streams(const Nest *nest, int except_loop) {
    ptrdiff_t rows = 1;
    for (int i = 0; i < nest->outer_count; i++)
        rows *= i == except_loop ? 1 : nest->outer[i].count;
    return nest->outer[0].count >= SHORT_LOOP && nest->outer[0].source_stride &&
           rows >= NARROW_TILE_ROWS;
}

static void choose_columns(Nest *nest) {
    nest->columns = (Loop){1, nest->piece, nest->piece, 0};
    if (nest->outer_count < 2 || nest->piece > NARROW_PIECE)
        return;
    const Loop *innermost = &nest->outer[0];
    int densest = densest_loop(nest);
    if (innermost->count < SHORT_LOOP && innermost->target_stride == nest->piece &&
        (innermost->count - 1) * magnitude(innermost->source_stride) < CACHE_LINE) {
        nest->columns = take_loop(nest, 0); /* such as the reversed channels of a pixel */
    } else if (densest > 0 && repays_streams(nest, densest)) {
        nest->columns = take_loop(nest, densest); /* a transposition */
        nest->stream_per_column = true;
    }
}

void plan_part(const CopyJob *job, const Part *part, Nest *nest) {
    const Layout *source = job->source;
    begin_nest(nest, source);
    nest->source += part->start * source->strides[job->axis];
    ptrdiff_t dense_stride = source->item_size;
    for (int i = source->shape.rank - 1; i >= 0; i--) {
        ptrdiff_t count = i == job->axis ? part->length : (ptrdiff_t)source->shape.dims[i];
        ptrdiff_t target_stride = job->target_strides ? job->target_strides[i] : dense_stride;
        push_loop(nest, (Loop){count, source->strides[i], target_stride, 0});
        dense_stride *= count;
    }
    choose_columns(nest);
    choose_rows(nest);
    nest->only_part = (Part){part->data, 0, nest->columns.count};
    nest->parts = &nest->only_part;
    nest->part_count = 1;
}

static bool parts_are_short(const CopyJob *job) {
    for (ptrdiff_t i = 0; i < job->part_count; i++)
        if (job->parts[i].length >= SHORT_LOOP)
            return false;
    return true;
}

bool plan_jointly(const CopyJob *job, Nest *nest) {
    if (job->part_count == 1) {
        plan_part(job, job->parts, nest);
        return true;
    }
    const Layout *source = job->source;
    const int64_t *dims = source->shape.dims;
    begin_nest(nest, source);
    nest->parts = job->parts;
    nest->part_count = job->part_count;
    ptrdiff_t dense_stride = source->item_size;
    for (int i = source->shape.rank - 1; i > job->axis; i--) {
        push_loop(nest, (Loop){(ptrdiff_t)dims[i], source->strides[i], dense_stride, 0});
        dense_stride *= (ptrdiff_t)dims[i];
    }
    nest->stream_per_column = nest->outer_count > 0;
    ptrdiff_t axis_stride = source->strides[job->axis];
    nest->columns = (Loop){(ptrdiff_t)dims[job->axis], axis_stride, dense_stride, 0};
    for (int i = job->axis - 1; i >= 0; i--) {
        push_loop(nest, (Loop){(ptrdiff_t)dims[i], source->strides[i], 0, dense_stride});
        dense_stride *= (ptrdiff_t)dims[i];
    }
    if (nest->stream_per_column || axis_stride != nest->piece) {
        int densest = densest_loop(nest);
        if (nest->piece > NARROW_PIECE || densest < 0 ||
            magnitude(axis_stride) >= magnitude(nest->outer[densest].source_stride) ||
            !(nest->stream_per_column ? axis_stride && repays_streams(nest, -1)
                                      : parts_are_short(job)))
            return false;
    }
    choose_rows(nest);
    return true;
}
