/* Builds the offsets and the shuffle tables of a block. */
#include "core/block_shape.h"

#include <string.h>

/* A table has room to be written in chunks of a fixed size, which are one vector operation each. */
enum { CHUNK = 16 };
typedef uint8_t Table[MAX_LANE_BYTES + CHUNK];

/* Writes the first `size` entries of `from`, each plus `shift`, and leaves rubbish after them. */
static void write_shifted(uint8_t *to, const uint8_t *from, int size, ptrdiff_t shift) {
    for (int at = 0; at < size; at += CHUNK) {
        uint8_t chunk[CHUNK];
        memcpy(chunk, from + at, CHUNK);
        for (int i = 0; i < CHUNK; i++)
            chunk[i] = (uint8_t)(chunk[i] + (uint8_t)shift);
        memcpy(to + at, chunk, CHUNK);
    }
}

/* A table in which no byte moves. */
static void count_up(Table table) {
    for (int i = 0; i < (int)sizeof(Table); i++)
        table[i] = (uint8_t)i;
}

static ptrdiff_t chunk_start(const Role *role, int chunk) {
    return smaller((ptrdiff_t)chunk * role->in_slot, role->extent - role->in_slot);
}

/* Repeats the `size` offsets of a table for each of a loop's chunks. */
static int repeat_offsets(Offset *table, int size, const Loop *loop, const Role *role, int chunks) {
    for (int chunk = 1; chunk < chunks; chunk++)
        for (int i = 0; i < size; i++)
            table[chunk * size + i] = step_on(table[i], loop, chunk_start(role, chunk));
    return size * chunks;
}

/* Sets where the loads and stores lie, and where each byte of each slot is in a load. */
static void build_gather(const Loops *loops, const BlockShape *shape, BlockPlan *plan) {
    ptrdiff_t lowest = 0;
    Offset load_at[MAX_SLOTS], store_at[MAX_SLOTS];
    Table slot, before;
    count_up(slot);
    int used = (int)loops->piece, loads = 1, stores = 1;
    load_at[0] = store_at[0] = (Offset){0, 0};
    for (int i = 0; i < loops->count; i++) {
        const Role *role = &shape->roles[i];
        if (role->extent == 1)
            continue;
        ptrdiff_t stride = loops->at[i].source_stride;
        lowest += ((role->loads == 1 ? role->extent : role->in_slot) - 1) * smaller(stride, 0);
        memcpy(before, slot, sizeof slot);
        for (int step = 1; step < role->in_slot; step++)
            write_shifted(&slot[(ptrdiff_t)step * used], before, used, step * stride);
        used *= role->in_slot;
        loads = repeat_offsets(load_at, loads, &loops->at[i], role, role->loads);
        stores = repeat_offsets(store_at, stores, &loops->at[i], role, role->stores);
    }
    if (shape->loads_spill && loops->at[shape->margin.loop].source_stride < 0)
        lowest -= loaded_bytes(shape) - shape->load_bytes;
    for (int i = 0; i < shape->slots; i++)
        plan->loads[i] = load_at[i < loads ? i : 0].source + lowest;
    Table gather = {0};
    memset(plan->stores, 0, sizeof plan->stores);
    for (int i = 0; i < stores; i++) {
        plan->stores[i] = store_at[i].target;
        write_shifted(&gather[(ptrdiff_t)i * shape->slot_bytes], slot, used,
                      store_at[i].source - lowest);
    }
    memcpy(plan->gather, gather, sizeof plan->gather);
}

/* Sets where each byte of a store is among the transposed slots. */
static void build_pack(const Loops *loops, const BlockShape *shape, BlockPlan *plan) {
    Table pack, before;
    count_up(pack);
    int size = (int)loops->piece, item_step = size;
    int load_step = shape->slot_bytes;
    for (const Role *role = shape->roles; size < shape->store_bytes; role++) {
        int extent = role->stores == 1 ? role->extent : role->in_slot;
        memcpy(before, pack, sizeof pack);
        for (int step = 1, chunk = 0; step < extent; step++) {
            chunk += step == (chunk + 1) * role->in_slot;
            int shift = chunk * load_step + (step - (int)chunk_start(role, chunk)) * item_step;
            write_shifted(&pack[(ptrdiff_t)step * size], before, size, shift);
        }
        size *= extent;
        item_step *= role->in_slot;
        load_step *= role->loads;
    }
    memcpy(plan->pack, pack, sizeof plan->pack);
}

/* Without masks, a lane holds the two ends of what is loaded or stored: see kernels.h. */
static void adjust_to_ends(BlockPlan *plan, int lane) {
    int end = end_bytes(plan->load_bytes);
    for (int i = 0; i < lane; i++)
        if (plan->gather[i] >= end)
            plan->gather[i] = (uint8_t)(plan->gather[i] + 2 * end - plan->load_bytes);
    end = end_bytes(plan->store_bytes);
    uint8_t *table = plan->slots == 1 ? plan->gather : plan->pack; /* one slot needs no packing */
    memmove(table + end, table + plan->store_bytes - end, (size_t)end);
}

void build_block_plan(const Loops *loops, const BlockShape *shape, BlockPlan *plan) {
    int lane = shape->permuter->lane_bytes;
    plan->slots = shape->slots;
    plan->store_count = shape->store_count;
    plan->load_bytes = loaded_bytes(shape);
    plan->store_bytes = stored_bytes(shape);
    plan->next_lane = (Offset){0, 0};
    int index = shape->lane_loop;
    if (index != NO_LOOP)
        plan->next_lane = step_on(plan->next_lane, &loops->at[index],
                                  block_extent(loops, shape, index) - shape->roles[index].extent);
    build_gather(loops, shape, plan);
    build_pack(loops, shape, plan);
    if (!shape->permuter->is_masked)
        adjust_to_ends(plan, lane);
    Table unmoved;
    count_up(unmoved);
    plan->only_transposes =
        plan->store_count == plan->slots && plan->load_bytes == lane && plan->store_bytes == lane &&
        !memcmp(plan->gather, unmoved, (size_t)lane) && !memcmp(plan->pack, unmoved, (size_t)lane);
}
