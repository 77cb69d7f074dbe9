#include "core/permutation.h"

#include "core/block.h"

typedef enum { ALONG_TARGET, ALONG_SOURCE, NEITHER } Side;

/* A loop around the tile. Its last step takes fewer blocks, and ends where the loop does. */
typedef struct {
    Loop loop;
    ptrdiff_t block_extent, tile_extent; /* in steps of the loop */
    Side side;                           /* whose offsets end with this loop */
    ptrdiff_t offsets_per_block;
} TileLoop;

typedef struct {
    ptrdiff_t piece;
    Block block;
    ptrdiff_t offset_counts[2];
    bool is_even[2]; /* whether a side is steps of one loop */
    Offset offsets[2][MOST_TILE_OFFSETS];
    int loop_count;
    TileLoop loops[MAX_RANK]; /* innermost first */
} Permutation;

/* Repeats a side's offsets for the first `blocks` blocks of a loop. */
static void take_blocks(Permutation *plan, TileLoop *taken, Side side, ptrdiff_t blocks) {
    Offset *offsets = plan->offsets[side];
    ptrdiff_t size = plan->offset_counts[side], extent = taken->block_extent;
    const Loop loop = taken->loop;
    for (ptrdiff_t block = 1; block < blocks; block++) {
        Offset shift = step_on(offsets[0], &loop, smaller(block * extent, loop.count - extent));
        for (ptrdiff_t i = 0; i < size; i++)
            offsets[block * size + i] =
                (Offset){offsets[i].source + shift.source, offsets[i].target + shift.target};
    }
    plan->offset_counts[side] = size * blocks;
    if (blocks > 1)
        plan->is_even[side] = size == 1 && extent == 1 && !loop.parts;
    taken->tile_extent = smaller(blocks * extent, loop.count);
    taken->side = side;
    taken->offsets_per_block = size;
}

/* Takes as much of a loop as keeps a side near `wanted` offsets. Returns whether that is all. */
static bool take_loop(Permutation *plan, TileLoop *loop, Side side, ptrdiff_t wanted) {
    ptrdiff_t size = plan->offset_counts[side],
              blocks = count_blocks(&loop->loop, loop->block_extent);
    wanted = smaller(wanted, MOST_TILE_OFFSETS * 2 / 3);
    bool fits = blocks * size <= wanted * 3 / 2;
    if (loop->loop.parts) /* whose offsets cannot be shifted */
        fits = blocks * size <= MOST_TILE_OFFSETS;
    take_blocks(plan, loop, side, fits ? blocks : loop->loop.parts ? 1 : larger(wanted / size, 1));
    return fits;
}

static bool is_open(const TileLoop *loop) {
    return loop->side == NEITHER && loop->tile_extent < loop->loop.count;
}

static ptrdiff_t source_step(const TileLoop *loop) {
    return magnitude(loop->loop.source_stride) * loop->block_extent;
}

/* The source's side takes the loops that are denser there than the target's innermost loop is. */
static void follow_source(Permutation *plan, const int *by_source, ptrdiff_t tile_blocks) {
    const TileLoop *first = plan->loops, *end = first + plan->loop_count;
    while (first < end && !is_open(first))
        first++;
    ptrdiff_t other_blocks = 1;
    for (const TileLoop *loop = first; loop < end; loop++)
        if (source_step(loop) >= source_step(first))
            other_blocks *= count_blocks(&loop->loop, loop->block_extent);
    for (int i = 0; i < plan->loop_count; i++) {
        TileLoop *loop = &plan->loops[by_source[i]];
        ptrdiff_t step = source_step(loop);
        if (!is_open(loop) || !step || step >= source_step(first))
            continue;
        ptrdiff_t for_run = SOURCE_RUN_BYTES / step * plan->offset_counts[ALONG_SOURCE];
        ptrdiff_t wanted = larger(smaller(for_run, tile_blocks / 2), tile_blocks / other_blocks);
        if (!take_loop(plan, loop, ALONG_SOURCE, wanted))
            return;
    }
}

static void follow_target(Permutation *plan, ptrdiff_t tile_blocks) {
    ptrdiff_t wanted = tile_blocks / plan->offset_counts[ALONG_SOURCE];
    for (TileLoop *loop = plan->loops; loop < plan->loops + plan->loop_count; loop++)
        if (is_open(loop) && !take_loop(plan, loop, ALONG_TARGET, wanted))
            return;
}

static ptrdiff_t nearest_step(const TileLoop *loop) {
    return smaller(magnitude(loop->loop.source_stride), magnitude(loop->loop.target_stride)) *
           loop->tile_extent;
}

/* Drops the loops that the tile covers. Those that continue its runs go innermost. */
static void order_loops(Permutation *plan) {
    int count = 0;
    for (int i = 0; i < plan->loop_count; i++) {
        TileLoop loop = plan->loops[i];
        if (loop.tile_extent == loop.loop.count)
            continue;
        int at = count++;
        for (; at && nearest_step(&plan->loops[at - 1]) > nearest_step(&loop); at--)
            plan->loops[at] = plan->loops[at - 1];
        plan->loops[at] = loop;
    }
    plan->loop_count = count;
}

static void plan_permutation(const Loops *loops, Permutation *plan) {
    int by_source[MAX_RANK];
    order_by_source(loops, by_source);
    plan_block(loops, by_source, &plan->block);
    plan->piece = loops->piece;
    plan->loop_count = loops->count;
    ptrdiff_t block_bytes = loops->piece;
    for (int i = 0; i < loops->count; i++) {
        ptrdiff_t extent = plan->block.extents[i];
        plan->loops[i] = (TileLoop){loops->at[i], extent, extent, NEITHER, 0};
        block_bytes *= extent;
    }
    plan->loops[plan->block.margin.loop].loop.count -= plan->block.margin.steps;
    for (Side side = ALONG_TARGET; side < NEITHER; side++) {
        plan->offsets[side][0] = (Offset){0, 0};
        plan->offset_counts[side] = 1;
        plan->is_even[side] = false;
    }
    ptrdiff_t tile_blocks = larger(PERMUTED_TILE_BYTES / block_bytes, 1);
    follow_source(plan, by_source, tile_blocks);
    follow_target(plan, tile_blocks);
    order_loops(plan);
}

typedef struct {
    Offset offset;
    ptrdiff_t offset_counts[2];
} Place;

/* A tile waits for the next one to be found, so that copying it can prefetch that. */
typedef struct {
    const Permutation *plan;
    char *target;
    const char *source;
    bool prefetches;
    Place waiting;
} Walk;

static void copy_waiting_tile(const Walk *walk, Offset next) {
    const Permutation *plan = walk->plan;
    const ptrdiff_t *counts = walk->waiting.offset_counts;
    Offset here = walk->waiting.offset;
    bool swaps = counts[ALONG_SOURCE] * SOURCE_PREFERENCE > counts[ALONG_TARGET];
    Grid grid = {walk->target + here.target,
                 walk->source + here.source,
                 plan->offsets[swaps],
                 plan->offsets[!swaps],
                 counts[swaps],
                 counts[!swaps],
                 plan->is_even[swaps],
                 {0, 0}};
    if (walk->prefetches)
        grid.ahead = (Offset){next.source - here.source, next.target - here.target};
    if (plan->block.permuter)
        plan->block.permuter->permute(&plan->block.plan, &grid);
    else
        active_kernels->copy_pieces(&grid, plan->piece);
}

static void walk_loops(Walk *walk, int depth, const Place *start) {
    if (!depth) {
        if (walk->waiting.offset_counts[0])
            copy_waiting_tile(walk, start->offset);
        walk->waiting = *start;
        return;
    }
    const TileLoop *loop = &walk->plan->loops[depth - 1];
    Place place = *start;
    for (ptrdiff_t step = 0, count = loop->loop.count; step < count; step += loop->tile_extent) {
        if (count - step < loop->tile_extent) {
            ptrdiff_t blocks = (count - step - 1) / loop->block_extent + 1;
            step = count - blocks * loop->block_extent;
            if (loop->side != NEITHER)
                place.offset_counts[loop->side] = blocks * loop->offsets_per_block;
        }
        place.offset = step_on(start->offset, &loop->loop, step);
        walk_loops(walk, depth - 1, &place);
    }
}

static void run_permutation(const Permutation *plan, char *target, const char *source,
                            bool prefetches) {
    Walk walk = {plan, target, source, prefetches, {{0, 0}, {0, 0}}};
    Place start = {{0, 0}, {plan->offset_counts[0], plan->offset_counts[1]}};
    walk_loops(&walk, plan->loop_count, &start);
    copy_waiting_tile(&walk, walk.waiting.offset);
}

void copy_permuted(Loops *loops, char *target, const char *source, bool prefetches) {
    for (Offset start = {0, 0};;) {
        Permutation plan;
        plan_permutation(loops, &plan);
        run_permutation(&plan, target + start.target, source + start.source, prefetches);
        Margin margin = plan.block.margin;
        if (!margin.steps)
            return;
        Loop *loop = &loops->at[margin.loop];
        start = step_on(start, loop, loop->count - margin.steps);
        loop->count = margin.steps;
    }
}
