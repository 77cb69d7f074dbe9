/* Defines `permute`, the BlockKernel that kernels.h describes. The including file defines what
 * transpose_template.h needs, the constant IS_MASKED, and these, which move `bytes` of a lane:
 *
 *   load_exactly(first, distance, bytes, end)          one lane from every `distance` bytes
 *   store_exactly(target, vector, lane, bytes, end)
 *
 * `end` is LANE_BYTES for a whole lane, and else end_bytes(bytes), which masks have no use for. */
#include "kernels/transpose_template.h"

/* What a kernel knows of its plan when it is compiled. */
typedef enum { ONLY_TRANSPOSES, WHOLE_LANES, PARTIAL_LANES } Variant;

/* A copy of the plan that no store can change, so that it may stay in registers. */
typedef struct {
    Vector gather, pack;
    ptrdiff_t loads[MAX_SLOTS], stores[MAX_SLOTS]; /* from the first of each */
    Offset next_lane;
    int store_count, load_bytes, store_bytes;
} Registers;

KERNEL static ALWAYS_INLINE void load_slots(const Registers *plan, int slots, Vector *vectors,
                                            const char *source, int bytes, int end) {
    UNROLL(16)
    for (int i = 0; i < slots; i++)
        vectors[i] = load_exactly(source + plan->loads[i], plan->next_lane.source, bytes, end);
}

/* Lane by lane, since a store may spill into where the next lane goes. */
KERNEL static ALWAYS_INLINE void store_slots(const Registers *plan, int slots,
                                             const Vector *vectors, char *target, int bytes,
                                             int end) {
    UNROLL(2)
    for (int lane = 0; lane < LANES; lane++) {
        UNROLL(16)
        for (int i = 0; i < slots; i++) {
            if (i > 0 && i >= plan->store_count)
                break;
            store_exactly(target + lane * plan->next_lane.target + plan->stores[i], vectors[i],
                          lane, bytes, end);
        }
    }
}

/* Calls `function` with the size of an end as a constant. */
#define WITH_END(variant, bytes, function, ...)                                                    \
    do {                                                                                           \
        if ((variant) != PARTIAL_LANES || (!IS_MASKED && (bytes) == LANE_BYTES))                   \
            function(__VA_ARGS__, bytes, LANE_BYTES);                                              \
        else if (IS_MASKED || end_bytes(bytes) > SHORTEST_END)                                     \
            function(__VA_ARGS__, bytes, 2 * SHORTEST_END);                                        \
        else                                                                                       \
            function(__VA_ARGS__, bytes, SHORTEST_END);                                            \
    } while (0)

KERNEL static ALWAYS_INLINE void look_up_all(Vector *vectors, int slots, Vector table) {
    UNROLL(16)
    for (int i = 0; i < slots; i++)
        vectors[i] = look_up(vectors[i], table);
}

KERNEL static ALWAYS_INLINE void look_ahead(const Registers *plan, int slots, const char *target,
                                            const char *source) {
    UNROLL(16)
    for (int i = 0; i < slots; i++) {
        PREFETCH(source + plan->loads[i]);
        if (i == 0 || plan->store_count > 1)
            PREFETCH(target + plan->stores[i]);
    }
}

KERNEL static ALWAYS_INLINE void permute_block(const Registers *plan, int slots, Variant variant,
                                               char *target, const char *source) {
    Vector vectors[MAX_SLOTS];
    WITH_END(variant, plan->load_bytes, load_slots, plan, slots, vectors, source);
    if (variant != ONLY_TRANSPOSES)
        look_up_all(vectors, slots, plan->gather);
    transpose(vectors, slots);
    if (variant != ONLY_TRANSPOSES && slots > 1)
        look_up_all(vectors, slots, plan->pack);
    WITH_END(variant, plan->store_bytes, store_slots, plan, slots, vectors, target);
}

/* Inlined with constants, so that the vectors stay in registers and unused steps vanish. */
KERNEL static ALWAYS_INLINE void permute_blocks(const BlockPlan *plan, Grid grid, int slots,
                                                int store_count, Variant variant) {
    Registers registers;
    registers.gather = load_table(plan->gather);
    registers.pack = load_table(plan->pack);
    registers.next_lane = plan->next_lane;
    registers.store_count = store_count;
    registers.load_bytes = plan->load_bytes;
    registers.store_bytes = plan->store_bytes;
    UNROLL(16)
    for (int i = 0; i < slots; i++) {
        registers.loads[i] = plan->loads[i] - plan->loads[0];
        registers.stores[i] = i ? plan->stores[i] : 0;
    }
    const ptrdiff_t first_load = plan->loads[0];
    for (const Offset *outer = grid.outer; outer < grid.outer + grid.outer_count; outer++) {
        const char *source = grid.source + outer->source + first_load;
        char *target = grid.target + outer->target;
        for (const Offset *at = grid.inner; at < grid.inner + grid.inner_count; at++) {
            if (grid.ahead.target)
                look_ahead(&registers, slots, target + at->target + grid.ahead.target,
                           source + at->source + grid.ahead.source);
            permute_block(&registers, slots, variant, target + at->target, source + at->source);
        }
    }
}

KERNEL static ALWAYS_INLINE void permute_slots(const BlockPlan *plan, const Grid *grid, int slots) {
    bool is_whole = !IS_MASKED && plan->load_bytes == LANE_BYTES && plan->store_bytes == LANE_BYTES;
    if (slots > 1 && plan->only_transposes)
        permute_blocks(plan, *grid, slots, slots, ONLY_TRANSPOSES);
    else if (is_whole && (slots == 1 || plan->store_count == 1))
        permute_blocks(plan, *grid, slots, 1, WHOLE_LANES);
    else if (is_whole)
        permute_blocks(plan, *grid, slots, plan->store_count, WHOLE_LANES);
    else if (slots == 1 || plan->store_count == 1)
        permute_blocks(plan, *grid, slots, 1, PARTIAL_LANES);
    else
        permute_blocks(plan, *grid, slots, plan->store_count, PARTIAL_LANES);
}

#define DEFINE_PERMUTE(slots)                                                                      \
    KERNEL static void permute_##slots(const BlockPlan *plan, const Grid *grid) {                  \
        permute_slots(plan, grid, slots);                                                          \
    }
DEFINE_PERMUTE(1)
DEFINE_PERMUTE(2)
DEFINE_PERMUTE(4)
DEFINE_PERMUTE(8)
DEFINE_PERMUTE(16)

static void permute(const BlockPlan *plan, const Grid *grid) {
    static BlockKernel *const by_slots[MAX_SLOTS + 1] = {
        [1] = permute_1, [2] = permute_2, [4] = permute_4, [8] = permute_8, [16] = permute_16};
    by_slots[plan->slots](plan, grid);
}
