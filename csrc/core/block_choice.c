/* Weighs the shapes that a block could have, and takes the cheapest. */
#include "core/block_shape.h"

#include <string.h>

/* Most divisors here are 1, and a division costs as much as the rest of a candidate. */
static int quotient(int dividend, int divisor) {
    return divisor == 1 ? dividend : dividend < divisor ? 0 : dividend / divisor;
}

/* How many steps of each loop one load can hold. */
static void measure_window(const Loops *loops, const int *by_source, int lane, uint8_t *window) {
    int room = lane - (int)loops->piece;
    for (int i = 0; i < loops->count; i++) {
        const Loop *loop = &loops->at[by_source[i]];
        ptrdiff_t stride = magnitude(loop->source_stride);
        int most = stride > room ? 1 : stride ? room / (int)stride + 1 : lane;
        window[by_source[i]] = (uint8_t)smaller(loop->count, most);
        room -= (window[by_source[i]] - 1) * (int)smaller(stride, lane);
    }
}

/* Takes loops in the target's order, for as long as a store stays contiguous. */
static void fill_stores(const Loops *loops, const uint8_t *window, BlockShape *shape) {
    int slot_room = quotient(shape->slot_bytes, (int)loops->piece);
    int load_room = shape->slots;
    for (int i = 0; i < loops->count && loops->at[i].target_stride == shape->store_bytes; i++) {
        int in_slot = (int)smaller(window[i], slot_room);
        int extent = (int)smaller(loops->at[i].count, (ptrdiff_t)in_slot * load_room);
        int loads = quotient(extent + in_slot - 1, in_slot);
        shape->roles[i] = (Role){(uint8_t)extent, (uint8_t)in_slot, (uint8_t)loads, 1};
        shape->store_bytes *= extent;
        shape->load_count *= loads;
        if (extent < loops->at[i].count)
            break;
        slot_room = quotient(slot_room, in_slot);
        load_room = quotient(load_room, loads);
    }
}

/* Gives what else a load holds to further stores. */
static void fill_loads(const Loops *loops, const int *by_source, const uint8_t *window,
                       BlockShape *shape) {
    int store_room = shape->slots;
    for (int i = 0; i < loops->count; i++) {
        int index = by_source[i];
        Role *role = &shape->roles[index];
        if (window[index] == 1 ||
            (loops->at[index].parts && smaller(window[index], store_room) < loops->at[index].count))
            continue;
        if (role->loads == 1) {
            role->extent = (uint8_t)smaller(window[index], (ptrdiff_t)role->in_slot * store_room);
            role->stores = (uint8_t)quotient(role->extent + role->in_slot - 1, role->in_slot);
            shape->store_count *= role->stores;
            store_room = quotient(store_room, role->stores);
        }
        int loaded = role->loads == 1 ? role->extent : role->in_slot;
        shape->load_bytes += (loaded - 1) * (int)magnitude(loops->at[index].source_stride);
    }
}

/* Lets whole lanes reach `excess` bytes into the later steps of a loop, if it has enough of them.
 */
static bool reserve_margin(const Loops *loops, int index, ptrdiff_t stride, int excess,
                           BlockShape *shape) {
    const Loop *loop = &loops->at[index];
    if (!stride || magnitude(stride) > PAGE_BYTES / 2 || loop->parts ||
        (shape->margin.steps && shape->margin.loop != index))
        return false;
    int steps = (int)larger(quotient(excess - 1, (int)magnitude(stride)) + 1, shape->margin.steps);
    if (loop->count <
        larger((ptrdiff_t)steps * STEPS_PER_MARGIN, steps + 2 * shape->roles[index].extent))
        return false;
    shape->margin = (Margin){index, steps};
    return true;
}

/* A store spills only onto bytes that are written after it. A load spills only towards an item that
 * is less than a page further on. */
static void allow_spills(const Loops *loops, BlockShape *shape) {
    int lane = shape->permuter->lane_bytes, next = 0, longest = 0;
    ptrdiff_t run = loops->piece;
    for (; next < loops->count && run < shape->store_bytes &&
           run * loops->at[next].count <= shape->store_bytes;
         next++)
        run *= loops->at[next].count;
    if (shape->store_bytes < lane && next < loops->count && loops->at[next].target_stride == run)
        shape->stores_spill = reserve_margin(loops, next, run, lane - shape->store_bytes, shape);
    for (int i = 1; i < loops->count; i++)
        longest = loops->at[i].count > loops->at[longest].count ? i : longest;
    int index = shape->stores_spill ? next : longest;
    if (shape->load_bytes < lane)
        shape->loads_spill = reserve_margin(loops, index, loops->at[index].source_stride,
                                            lane - shape->load_bytes, shape);
}

/* The first loop that pairs of blocks cover with little waste, or failing that any. */
static int choose_lane_loop(const Loops *loops, const Role *roles) {
    int any = NO_LOOP;
    for (int i = 0; i < loops->count && !loops->at[i].parts; i++) {
        ptrdiff_t blocks = count_blocks(&loops->at[i], roles[i].extent);
        if (blocks % 2 == 0 || blocks > MOST_WASTEFUL_BLOCKS)
            return i;
        any = blocks > 1 ? i : any;
    }
    return any;
}

static float count_all_blocks(const Loops *loops, const BlockShape *shape) {
    float blocks = 1;
    for (int i = 0; i < loops->count; i++)
        blocks *= (float)count_blocks(&loops->at[i], block_extent(loops, shape, i));
    return blocks;
}

static int block_cost(const BlockShape *shape, int stages) {
    const BlockCosts *costs = &shape->permuter->costs;
    int slots = shape->slots, lane = shape->permuter->lane_bytes;
    int load = loaded_bytes(shape) < lane ? costs->partial_load : costs->load;
    int store = stored_bytes(shape) < lane ? costs->partial_store : costs->store;
    int zips = shape->store_count == 1 ? slots - 1 : slots * stages;
    return costs->block + slots * load + (slots + zips + shape->store_count) * costs->shuffle +
           shape->store_count * store;
}

/* Replaces `best` if the permuter has a cheaper block. */
static void try_permuter(const Loops *loops, const int *by_source, const Permuter *permuter,
                         BlockShape *best) {
    int piece = (int)loops->piece, lane = permuter->lane_bytes;
    uint8_t window[MAX_RANK];
    measure_window(loops, by_source, lane, window);
    for (int stages = 0; 1 << stages <= MAX_SLOTS && lane >> stages >= piece; stages++) {
        BlockShape next;
        next.permuter = permuter;
        next.slots = 1 << stages;
        next.slot_bytes = lane >> stages;
        next.load_count = next.store_count = 1;
        next.load_bytes = next.store_bytes = piece;
        memset(next.roles, 1, sizeof next.roles); /* every count of every role */
        fill_stores(loops, window, &next);
        fill_loads(loops, by_source, window, &next);
        next.margin = (Margin){0, 0};
        next.loads_spill = next.stores_spill = false;
        if (!permuter->is_masked) {
            allow_spills(loops, &next);
            if (smaller(loaded_bytes(&next), stored_bytes(&next)) < SHORTEST_END)
                continue;
        }
        next.lane_loop = permuter->lanes > 1 ? choose_lane_loop(loops, next.roles) : NO_LOOP;
        next.cost = count_all_blocks(loops, &next) * (float)block_cost(&next, stages);
        if (next.cost < best->cost)
            *best = next;
        if (next.store_count == next.slots && next.store_bytes == lane)
            return; /* every register is full */
    }
}

void plan_block(const Loops *loops, const int *by_source, Block *block) {
    ptrdiff_t pieces = 1;
    for (int i = 0; i < loops->count; i++)
        pieces *= loops->at[i].count;
    BlockShape best;
    best.permuter = NULL;
    best.cost = (float)pieces * (float)(move_cost(loops->piece) + GRID_COST);
    for (const Permuter *const *permuter = active_kernels->permuters; *permuter; permuter++) {
        if (!loops->count || 2 * loops->piece > (*permuter)->lane_bytes ||
            best.cost < BLOCK_PLAN_COST)
            break;
        try_permuter(loops, by_source, *permuter, &best);
        if (loops->piece * MAX_SLOTS >= (*permuter)->lane_bytes)
            break; /* narrower lanes only help where a slot could not be as narrow as a piece */
    }
    block->permuter = best.permuter;
    for (int i = 0; i < loops->count; i++)
        block->extents[i] = (uint8_t)(best.permuter ? block_extent(loops, &best, i) : 1);
    block->margin = best.permuter ? best.margin : (Margin){0, 0};
    if (best.permuter)
        build_block_plan(loops, &best, &block->plan);
}
