/* The kernels only move bytes: they know widths and strides, never element types or shapes. */
#ifndef ONNXSPLIT_KERNELS_H
#define ONNXSPLIT_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/tuning.h"
#include "kernels/compiler.h"

enum { MAX_LANE_BYTES = 64, MAX_SLOTS = 16 };

/* Any layout of narrow streams is one transposition between two table look-ups:
 *
 *   1. Load a lane of bytes that holds `rows_per_load` rows, and gather each stream's bytes into
 *      a slot of its own. A lane has `slots` slots.
 *   2. Do so `slots` times and transpose the slots. Each lane now holds one stream.
 *   3. Where a stream does not fill its slots, pack its bytes together. Store the lane. */
typedef struct {
    uint8_t gather[MAX_LANE_BYTES];
    uint8_t widths[MAX_SLOTS]; /* each stream's bytes per row */
    const uint8_t *packings;   /* at n * MAX_LANE_BYTES, the table for slots with n bytes in use */
    ptrdiff_t load_offset, row_stride;
    int slots, stream_count, rows_per_load;
    bool gathers, packs; /* whether steps 1 and 3 move anything */
} ShufflePlan;

/* Some runs of rows of a few streams. The runs are looped over here, because they can be short. */
typedef struct {
    const char *source;
    ptrdiff_t rows, runs, run_stride;
    ptrdiff_t ahead; /* from a load to what it prefetches, or 0 not to */
    char *targets[MAX_SLOTS];
    ptrdiff_t target_run_strides[MAX_SLOTS];
} Tile;

/* Copies the first `rows` rows of each run: at least one block of lanes * slots * rows_per_load.
 * Loads take whole lanes, and so do stores unless the shuffler `stores_exactly`, so the caller
 * leaves a margin. */
typedef void ShuffleKernel(const ShufflePlan *plan, const Tile *tile, ptrdiff_t rows);

typedef struct {
    ShuffleKernel *shuffle;
    int lane_bytes, lanes;
    bool stores_exactly;
    int load_cost, shuffle_cost, store_cost, packed_store_cost; /* quarter cycles per register */
} Shuffler;

typedef struct {
    ptrdiff_t source, target;
} Offset;

/* The places that are the sum of an inner and an outer offset. Neither list is empty. */
typedef struct {
    char *target;
    const char *source;
    const Offset *inner, *outer;
    ptrdiff_t inner_count, outer_count;
    bool inner_is_even; /* whether the inner offsets are multiples of the second one */
    Offset ahead;       /* from here to the grid that comes next, to prefetch it; or zeros */
} Grid;

/* A block of a permutation takes the same three steps as a ShufflePlan, but its loads and stores
 * may lie anywhere, and touch only their `load_bytes` and `store_bytes`. */
typedef struct {
    uint8_t gather[MAX_LANE_BYTES], pack[MAX_LANE_BYTES];
    ptrdiff_t loads[MAX_SLOTS], stores[MAX_SLOTS];
    Offset next_lane; /* where a second lane does the same */
    int slots, store_count, load_bytes, store_bytes;
    bool only_transposes;
} BlockPlan;

/* Without masks, part of a 16-byte lane is moved as two ends, which may overlap in memory and lie
 * side by side in the lane. */
enum { SHORTEST_END = 4 };

static inline int end_bytes(int bytes) {
    return bytes > 2 * SHORTEST_END ? 2 * SHORTEST_END : SHORTEST_END;
}

typedef void BlockKernel(const BlockPlan *plan, const Grid *grid);

/* Quarter cycles for each register, and for the loop around a block. */
typedef struct {
    int block, load, partial_load, shuffle, store, partial_store;
} BlockCosts;

typedef struct {
    BlockKernel *permute;
    int lane_bytes, lanes;
    bool is_masked; /* whether it can move part of a lane at once */
    BlockCosts costs;
} Permuter;

/* Copies `width` bytes at each place of the grid. */
typedef void PiecesKernel(const Grid *grid, ptrdiff_t width);

/* What a plain move costs, in a Shuffler's units. */
static inline int move_cost(ptrdiff_t width) {
    return width & (width - 1) ? 3 * MOVE_COST / 2 : MOVE_COST;
}

typedef struct {
    ptrdiff_t count, source_stride, target_stride;
} Steps;

/* Copies `width` bytes at each of `inner` steps within each of `outer` steps, none of them empty.
 * It touches no other byte. Rows of half a line or more prefetch `ahead`, unless that is 0. */
typedef void RowsKernel(char *target, const char *source, ptrdiff_t width, const Steps *inner,
                        const Steps *outer, ptrdiff_t ahead);

/* A call that does not finish its stream leaves the last, partial cache line to the next call. */
typedef struct {
    bool begins, finishes;
} StreamEnds;

/* Copies rows of 64 bytes or more to a dense target, with stores that bypass the caches. */
typedef void StreamKernel(char *target, const char *source, ptrdiff_t source_stride, ptrdiff_t rows,
                          ptrdiff_t width, StreamEnds ends);

typedef struct {
    const char *name;
    RowsKernel *copy_rows;
    PiecesKernel *copy_pieces;
    StreamKernel *stream_rows; /* may be NULL */
    void (*fence)(void);       /* makes streaming stores visible to other threads */
    const Shuffler *shufflers[3];
    const Permuter *permuters[3];
} KernelSet;

RowsKernel portable_copy_rows, avx2_copy_rows;
PiecesKernel portable_copy_pieces, avx2_copy_pieces;
StreamKernel avx2_stream_rows;
void avx2_fence(void);
extern const Shuffler avx2_shuffler, avx512_shuffler, neon_shuffler;
extern const Permuter avx2_permuter, avx512_permuter, neon_permuter;

/* The sets that this CPU can run, from slowest to fastest, then NULL. */
const KernelSet *const *available_kernels(void);

/* Chosen once, before the first copy. */
extern const KernelSet *active_kernels;

#endif
