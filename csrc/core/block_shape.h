/* Each loop of a block plays up to two of three roles. Steps that lie within a load and within a
 * store share a *slot*. Steps within a store alone come from different loads, and steps within a
 * load alone go to different stores. */
#ifndef ONNXSPLIT_BLOCK_SHAPE_H
#define ONNXSPLIT_BLOCK_SHAPE_H

#include "core/block.h"

enum { NO_LOOP = -1 };

/* The block covers `extent` steps of the loop, in chunks of `in_slot`. The last chunk may overlap
 * the one before it. Each chunk has a load of its own, or a store of its own. */
typedef struct {
    uint8_t extent, in_slot, loads, stores;
} Role;

typedef struct {
    const Permuter *permuter;
    int slots, slot_bytes, load_count, store_count, load_bytes, store_bytes;
    float cost;    /* of the whole copy, in quarter cycles */
    int lane_loop; /* which a second lane goes on along, or NO_LOOP */
    Margin margin;
    bool loads_spill, stores_spill; /* into the margin, so as to move whole lanes */
    Role roles[MAX_RANK];
} BlockShape;

static inline ptrdiff_t block_extent(const Loops *loops, const BlockShape *shape, int index) {
    ptrdiff_t extent = shape->roles[index].extent;
    return index == shape->lane_loop ? smaller(2 * extent, loops->at[index].count) : extent;
}

static inline int loaded_bytes(const BlockShape *shape) {
    return shape->loads_spill ? shape->permuter->lane_bytes : shape->load_bytes;
}

static inline int stored_bytes(const BlockShape *shape) {
    return shape->stores_spill ? shape->permuter->lane_bytes : shape->store_bytes;
}

void build_block_plan(const Loops *loops, const BlockShape *shape, BlockPlan *plan);

#endif
