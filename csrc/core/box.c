#include "core/box.h"

#include <assert.h>

#include "core/nest.h"
#include "core/permutation.h"

/* Parts that lie close together in the source take turns at boxes that stay in the cache. */
static ptrdiff_t boxes_for_reuse(const CopyJob *job) {
    const Layout *source = job->source;
    ptrdiff_t mean_length = (ptrdiff_t)source->shape.dims[job->axis] / job->part_count;
    bool interleave = job->part_count > 1 &&
                      magnitude(source->strides[job->axis]) * mean_length < INTERLEAVED_PART_BYTES;
    return interleave ? layout_bytes(source) / REUSED_BOX_BYTES : 1;
}

typedef struct {
    Cut cut;
    ptrdiff_t
        run_bytes; /* on the side where they are shorter, or 0 if the threads' shares are uneven */
} Choice;

static Choice weigh_axis(int axis, ptrdiff_t count, ptrdiff_t stride, ptrdiff_t wanted,
                         int threads) {
    /* Fewer boxes serve better than runs that are cut short. */
    ptrdiff_t boxes =
        smaller(smaller(wanted, count), larger(count * stride / BOX_RUN_BYTES, threads));
    boxes -= boxes > threads ? boxes % threads : 0;
    bool is_even = count % threads == 0 || count >= (ptrdiff_t)EVEN_STEPS_PER_THREAD * threads;
    return (Choice){{axis, boxes}, is_even ? smaller(count / boxes * stride, BOX_RUN_BYTES) : 0};
}

Cut choose_cut(const CopyJob *job, ptrdiff_t wanted, int threads) {
    const Layout *source = job->source;
    assert(source->shape.rank > 0 && source->shape.rank <= MAX_RANK);
    wanted = larger(wanted, boxes_for_reuse(job));
    Choice best = {UNCUT, 0};
    ptrdiff_t dense_stride = source->item_size;
    for (int i = source->shape.rank - 1; i >= 0 && wanted > 1; i--) {
        ptrdiff_t count = (ptrdiff_t)source->shape.dims[i];
        if (count == 1)
            continue;
        ptrdiff_t stride = job->target_strides ? magnitude(job->target_strides[i]) : dense_stride;
        stride = source->strides[i] ? smaller(stride, magnitude(source->strides[i])) : stride;
        dense_stride *= i == job->axis ? (count - 1) / job->part_count + 1 : count;
        Choice next = weigh_axis(i, count, stride, wanted, threads);
        if (next.run_bytes > best.run_bytes ||
            (next.run_bytes == best.run_bytes && next.cut.boxes >= best.cut.boxes))
            best = next;
    }
    return best.cut;
}

/* Where a box begins, and where the one before it ends. */
static ptrdiff_t box_start(const CopyJob *job, Cut cut, ptrdiff_t box) {
    ptrdiff_t count = (ptrdiff_t)job->source->shape.dims[cut.axis];
    if (box == 0 || box == cut.boxes)
        return box ? count : 0;
    ptrdiff_t start = count / cut.boxes * box + count % cut.boxes * box / cut.boxes;
    /* Blocks then divide the box, and two threads seldom write to one cache line. */
    return count / cut.boxes >= (ptrdiff_t)4 * CACHE_LINE ? start - start % CACHE_LINE : start;
}

/* What a part has of a box. */
typedef struct {
    char *target;
    const char *source;
    Loops loops;
} Portion;

static void insert_by_target(Loops *loops, Loop loop) {
    int at = loops->count++;
    for (; at && magnitude(loops->at[at - 1].target_stride) > magnitude(loop.target_stride); at--)
        loops->at[at] = loops->at[at - 1];
    loops->at[at] = loop;
}

static void find_portion(const CopyJob *job, const Part *part, int cut_axis, Range range,
                         Portion *portion) {
    const Layout *source = job->source;
    portion->target = part->data;
    portion->source = source->data + part->start * source->strides[job->axis];
    if (cut_axis == job->axis)
        range = (Range){larger(range.begin - part->start, 0),
                        smaller(range.end - part->start, part->length)};
    Loops axes; /* not yet merged */
    axes.count = 0;
    ptrdiff_t dense_stride = source->item_size;
    for (int i = source->shape.rank - 1; i >= 0; i--) {
        Loop loop = {i == job->axis ? part->length : (ptrdiff_t)source->shape.dims[i],
                     source->strides[i],
                     job->target_strides ? job->target_strides[i] : dense_stride, 0, NULL};
        dense_stride *= loop.count;
        if (i == cut_axis) {
            portion->target += range.begin * loop.target_stride;
            portion->source += range.begin * loop.source_stride;
            loop.count = range.end - range.begin;
        }
        if (loop.count > 1)
            insert_by_target(&axes, loop);
    }
    begin_loops(&portion->loops, source->item_size);
    for (int i = 0; i < axes.count; i++)
        push_loop(&portion->loops, axes.at[i]);
}

/* Rows need no tile if they are wide, or if they are in the same order on both sides. */
static bool suits_nest(const Loops *loops, bool streaming) {
    return has_dense_rows(loops, SHORTEST_NESTED_RUN / loops->piece) ||
           loops->piece >= (streaming ? CACHE_LINE : UNTILED_PIECE);
}

bool is_permuted(const CopyJob *job) {
    Portion portion;
    find_portion(job, job->parts, job->axis, (Range){0, PTRDIFF_MAX}, &portion);
    return !suits_nest(&portion.loops, false);
}

static void copy_as_nest(const Portion *portion, CacheUse use) {
    Nest nest;
    Part part = {portion->target, 0, 1};
    ptrdiff_t bytes = plan_rows(&portion->loops, portion->source, &part, &nest);
    if (use.streams || !run_small_nest(&nest))
        run_nest(&nest, 0, bytes, use);
}

/* How many parts from `first` on are equal and wholly in the box, and so can be one more loop. */
static ptrdiff_t count_alike(const CopyJob *job, const Part *first, Range along) {
    ptrdiff_t count = 1, most = smaller(job->parts + job->part_count - first, MAX_SLOTS);
    while (count < most && first->start >= along.begin && first[count].length == first->length &&
           first[count].start + first->length <= along.end)
        count++;
    return count;
}

/* About how much cache the job takes. The gaps between items that share a line count too. */
static ptrdiff_t cache_footprint(const Layout *source) {
    ptrdiff_t pitch = CACHE_LINE, bytes = layout_bytes(source);
    for (int i = 0; i < source->shape.rank; i++)
        if (source->shape.dims[i] > 1)
            pitch = smaller(pitch, magnitude(source->strides[i]));
    return bytes + larger(bytes, bytes / source->item_size * pitch);
}

void copy_box(const CopyJob *job, Cut cut, ptrdiff_t box, CacheUse use) {
    Range range = {box_start(job, cut, box), box_start(job, cut, box + 1)};
    Range along = cut.axis == job->axis ? range : (Range){0, PTRDIFF_MAX};
    const Part *last = job->parts + job->part_count;
    for (const Part *part = find_part(job->parts, job->part_count, along.begin);
         part < last && part->start < along.end; part++) {
        Portion portion;
        find_portion(job, part, cut.axis, range, &portion);
        ptrdiff_t alike = count_alike(job, part, along),
                  step = part->length * job->source->strides[job->axis];
        if ((alike == 1 || magnitude(step) >= ADJACENT_PART_BYTES) &&
            suits_nest(&portion.loops, use.streams)) {
            copy_as_nest(&portion, use);
            continue;
        }
        if (alike > 1)
            portion.loops.at[portion.loops.count++] = (Loop){alike, step, FAR_APART, 0, part};
        copy_permuted(&portion.loops, portion.target, portion.source,
                      use.prefetches || cache_footprint(job->source) >= PREFETCHED_FOOTPRINT);
        part += alike - 1;
    }
}
