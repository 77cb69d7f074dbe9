/* Any strided copy, as loops around a tile that is contiguous on both sides. The tile is a grid of
 * blocks: its inner offsets follow the target and its outer ones the source, each through as many
 * short loops as that takes. */
#ifndef ONNXSPLIT_PERMUTATION_H
#define ONNXSPLIT_PERMUTATION_H

#include "core/loops.h"

/* Writes the loops' items and no other byte, though some of them twice. It uses up `loops`.
 * `prefetches` is for data that the nearer caches cannot hold. */
void copy_permuted(Loops *loops, char *target, const char *source, bool prefetches);

#endif
