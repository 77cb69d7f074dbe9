/* A block is the part of a permutation that one pass through the registers copies. */
#ifndef ONNXSPLIT_BLOCK_H
#define ONNXSPLIT_BLOCK_H

#include "core/loops.h"
#include "kernels/kernels.h"

/* The last steps of one loop. Blocks may reach into them, so they are copied afterwards. */
typedef struct {
    int loop, steps;
} Margin;

typedef struct {
    const Permuter *permuter;  /* NULL if the block is one piece, which a plain move copies */
    uint8_t extents[MAX_RANK]; /* how many steps of each loop it covers */
    Margin margin;
    BlockPlan plan;
} Block;

/* Plans the cheapest block. `by_source` is from order_by_source. */
void plan_block(const Loops *loops, const int *by_source, Block *block);

#endif
