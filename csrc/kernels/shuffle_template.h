/* Defines `shuffle`, the ShuffleKernel that kernels.h describes. The including file defines what
 * transpose_template.h needs, and:
 *
 *   load_lanes(first, distance)        one lane from every `distance` bytes
 *   store_whole(target, vector)
 *   store_packed(target, vector, n)    the first n bytes of each lane, end to end */
#include "kernels/transpose_template.h"

KERNEL static ALWAYS_INLINE void load_block(Vector *vectors, const char *source,
                                            ptrdiff_t load_stride, int slots, bool gathers,
                                            Vector gather) {
    UNROLL(16)
    for (int i = 0; i < slots; i++) {
        vectors[i] = load_lanes(source + i * load_stride, slots * load_stride);
        if (gathers)
            vectors[i] = look_up(vectors[i], gather);
    }
}

/* Once for each line's worth of loads. */
KERNEL static ALWAYS_INLINE void look_ahead_of_block(const char *source, ptrdiff_t load_stride,
                                                     int slots) {
    UNROLL(16)
    for (int i = 0; i < slots * LANES; i += CACHE_LINE / LANE_BYTES)
        PREFETCH(source + i * load_stride);
}

KERNEL static ALWAYS_INLINE void store_stream(char *target, Vector vector, bool packed,
                                              ptrdiff_t lane_used) {
    if (packed)
        store_packed(target, vector, lane_used);
    else
        store_whole(target, vector);
}

/* Inlined with constants, so that the vectors stay in registers and unused steps vanish. */
KERNEL static ALWAYS_INLINE void shuffle_blocks(const ShufflePlan *plan, const Tile *tile,
                                                ptrdiff_t rows, int slots, int stream_count,
                                                bool gathers, bool packs) {
    const ptrdiff_t rows_per_load = plan->rows_per_load, row_stride = plan->row_stride;
    const ptrdiff_t load_stride = rows_per_load * row_stride, common_width = plan->widths[0];
    const ptrdiff_t block_rows = rows_per_load * LANES * slots, last = rows - block_rows;
    const ptrdiff_t ahead = tile->ahead;
    const Vector gather = load_table(plan->gather);
    for (ptrdiff_t run = 0; run < tile->runs; run++) {
        const char *source = tile->source + run * tile->run_stride + plan->load_offset;
        char *starts[MAX_SLOTS];
        ptrdiff_t widths[MAX_SLOTS];
        Vector packings[MAX_SLOTS];
        UNROLL(16)
        for (int i = 0; i < slots; i++) {
            int stream = i < stream_count ? i : 0;
            starts[i] = tile->targets[stream] + run * tile->target_run_strides[stream];
            widths[i] = packs ? plan->widths[stream] : common_width;
            packings[i] = load_table(plan->packings + rows_per_load * widths[i] * MAX_LANE_BYTES);
        }
        /* The last block overlaps the one before it, which spares a tail. */
        for (ptrdiff_t row = 0;; row = row + block_rows < last ? row + block_rows : last) {
            Vector vectors[MAX_SLOTS];
            if (ahead)
                look_ahead_of_block(source + row * row_stride + ahead, load_stride, slots);
            load_block(vectors, source + row * row_stride, load_stride, slots, gathers, gather);
            transpose(vectors, slots);
            UNROLL(16)
            for (int i = 0; i < slots; i++) {
                if (i > 0 && i >= stream_count)
                    break;
                if (slots >= PREFETCHED_SLOTS)
                    PREFETCH(starts[i] + row * widths[i] + STORE_PREFETCH_BYTES);
                store_stream(starts[i] + row * widths[i],
                             packs && slots > 1 ? look_up(vectors[i], packings[i]) : vectors[i],
                             packs, rows_per_load * widths[i] * slots);
            }
            if (row == last)
                break;
        }
    }
}

KERNEL static ALWAYS_INLINE void shuffle_slots(const ShufflePlan *plan, const Tile *tile,
                                               ptrdiff_t rows, int slots) {
    int count = slots > 1 ? plan->stream_count : 1;
    if (count == 1 && plan->packs)
        shuffle_blocks(plan, tile, rows, slots, 1, true, true);
    else if (count == 1)
        shuffle_blocks(plan, tile, rows, slots, 1, true, false);
    else if (plan->packs)
        shuffle_blocks(plan, tile, rows, slots, count, true, true);
    else if (plan->gathers || count < slots)
        shuffle_blocks(plan, tile, rows, slots, count, true, false);
    else
        shuffle_blocks(plan, tile, rows, slots, slots, false, false);
}

#define DEFINE_SHUFFLE(slots)                                                                      \
    KERNEL static void shuffle_##slots(const ShufflePlan *plan, const Tile *tile,                  \
                                       ptrdiff_t rows) {                                           \
        shuffle_slots(plan, tile, rows, slots);                                                    \
    }
DEFINE_SHUFFLE(1)
DEFINE_SHUFFLE(2)
DEFINE_SHUFFLE(4)
DEFINE_SHUFFLE(8)
DEFINE_SHUFFLE(16)

static void shuffle(const ShufflePlan *plan, const Tile *tile, ptrdiff_t rows) {
    static ShuffleKernel *const by_slots[MAX_SLOTS + 1] = {
        [1] = shuffle_1, [2] = shuffle_2, [4] = shuffle_4, [8] = shuffle_8, [16] = shuffle_16};
    by_slots[plan->slots](plan, tile, rows);
}
