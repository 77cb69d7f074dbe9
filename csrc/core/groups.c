#include "core/groups.h"

#include <assert.h>

/* Tables that close the gaps between slots, by lane size and then at slot + used - 1. */
static uint8_t packings[2][2 * MAX_LANE_BYTES][MAX_LANE_BYTES];

void groups_init(void) {
    for (int wide = 0; wide < 2; wide++) {
        int lane = wide ? MAX_LANE_BYTES : MAX_SLOTS;
        for (int slot = 1; slot <= lane; slot *= 2)
            for (int used = 1; used <= slot; used++)
                for (int start = 0, filled = 0; start < lane; start += slot)
                    for (int i = 0; i < used; i++)
                        packings[wide][slot + used - 1][filled++] = (uint8_t)(start + i);
    }
}

/* What the first few streams need of each row, and give. */
typedef struct {
    ptrdiff_t low, high;
    int narrowest, widest, bytes;
} Reach;

typedef struct {
    const Shuffler *shuffler;
    int slots, stream_count, rows_per_load;
    int cost, bytes; /* of one block, or of one short run */
} Candidate;

/* Fills reaches[n - 1] for the first n streams, as long as one load could serve them all. */
static int measure_streams(const Stream *streams, int available, Reach *reaches) {
    Reach reach = {PTRDIFF_MAX, PTRDIFF_MIN, MAX_LANE_BYTES, 1, 0};
    int count = 0;
    for (; count < available && count < MAX_SLOTS; count++) {
        const Stream *stream = &streams[count];
        ptrdiff_t first = stream->source_offset, width = stream->width;
        reach.low = smaller(reach.low, first);
        reach.high = larger(reach.high, first + width);
        if (!stream_is_dense(stream) || reach.high - reach.low > MAX_LANE_BYTES)
            break;
        reach.narrowest = (int)smaller(reach.narrowest, width);
        reach.widest = (int)larger(reach.widest, width);
        reach.bytes += (int)width;
        reaches[count] = reach;
    }
    return count;
}

static bool is_cheaper(const Candidate *a, const Candidate *b) {
    return a->cost * b->bytes < b->cost * a->bytes;
}

/* Costs are in quarter cycles, and need only rank the choices. */
static Candidate weigh(const Shuffler *shuffler, int stages, const Reach *reaches, int count,
                       ptrdiff_t pitch) {
    int slots = 1 << stages, lane = shuffler->lane_bytes, slot = lane >> stages;
    count = (int)smaller(count, slots);
    while (count && (reaches[count - 1].widest > slot ||
                     reaches[count - 1].high - reaches[count - 1].low > lane))
        count--;
    if (!count)
        return (Candidate){0};
    const Reach *reach = &reaches[count - 1];
    int spare = lane - (int)(reach->high - reach->low);
    int rows = pitch > spare ? 1 : (int)smaller(slot / reach->widest, spare / (int)pitch + 1);
    /* What a load takes beyond its rows may lie between rows, which is safe within a page. */
    if (pitch > PAGE_BYTES && spare)
        return (Candidate){0};
    bool packs = rows * reach->bytes != count * slot;
    int zips = count == 1 ? slots - 1 : slots * stages;
    int cost = 4 + slots * (shuffler->load_cost + shuffler->shuffle_cost) +
               zips * shuffler->shuffle_cost +
               count * (packs ? shuffler->packed_store_cost : shuffler->store_cost);
    return (Candidate){shuffler, slots, count,
                       rows,     cost,  shuffler->lanes * slots * rows * reach->bytes};
}

static ptrdiff_t block_rows(const Candidate *choice) {
    return (ptrdiff_t)choice->shuffler->lanes * choice->slots * choice->rows_per_load;
}

/* How many rows past a block its loads and stores reach. */
static ptrdiff_t margin_rows(const Candidate *choice, const Reach *reach, ptrdiff_t pitch) {
    int lane = choice->shuffler->lane_bytes, rows = choice->rows_per_load;
    int excess = lane - (int)((rows - 1) * pitch + reach->high - reach->low);
    int spill = lane - choice->slots * rows * reach->narrowest;
    int loads = excess <= pitch ? excess > 0 : (excess - 1) / (int)pitch + 1;
    return choice->shuffler->stores_exactly || !spill
               ? loads
               : larger(loads, (spill - 1) / reach->narrowest + 1);
}

/* In a short run, the overlap of the last block and the margin's single moves both count. */
static bool fit_to_run(Candidate *choice, const Reach *reach, ptrdiff_t pitch, int rows) {
    int margin = (int)margin_rows(choice, reach, pitch), block = (int)block_rows(choice);
    choice->cost = (rows - margin + block - 1) / block * choice->cost +
                   (choice->slots + margin * choice->stream_count) * MOVE_COST;
    choice->bytes = rows * reach->bytes;
    return block + margin <= rows;
}

/* Five streams as a group of four and a group of one cost nearly two full groups. */
static void charge_for_leftovers(Candidate *choice, int count) {
    int leftover = count > choice->stream_count ? count % choice->stream_count : 0;
    if (leftover)
        choice->cost += choice->cost * (choice->stream_count - leftover) / count;
}

static Candidate choose(const Stream *first, const Reach *reaches, int count, bool takes_the_rest,
                        ptrdiff_t pitch, ptrdiff_t rows) {
    Candidate best = {
        .stream_count = 1, .cost = move_cost(first->width), .bytes = reaches[0].bytes};
    for (const Shuffler *const *shuffler = active_kernels->shufflers; *shuffler; shuffler++) {
        for (int stages = 0; 1 << stages <= MAX_SLOTS; stages++) {
            Candidate next = weigh(*shuffler, stages, reaches, count, pitch);
            assert(!next.shuffler || (next.stream_count > 0 && next.stream_count <= MAX_SLOTS));
            if (next.shuffler && takes_the_rest)
                charge_for_leftovers(&next, count);
            if (next.shuffler && is_cheaper(&next, &best) &&
                (rows >= SHORT_RUN ||
                 (fit_to_run(&next, &reaches[next.stream_count - 1], pitch, (int)rows) &&
                  is_cheaper(&next, &best))))
                best = next;
        }
    }
    return best;
}

/* Writes where each byte of a stream's slot comes from; returns whether none of them moves. */
static bool fill_slot(const Nest *nest, const Stream *stream, ptrdiff_t origin, int rows,
                      uint8_t *gather, int at) {
    int width = (int)stream->width, end = at + rows * width, next = at;
    assert(width > 0);
    for (int i = 0; i < width; i++)
        gather[next++] = (uint8_t)(stream->source_offset - origin + i);
    for (; next < end; next++)
        gather[next] = (uint8_t)(gather[next - width] + nest->rows.source_stride);
    while (at < end && gather[at] == at)
        at++;
    return at == end;
}

static void build(const Nest *nest, const Stream *streams, const Candidate *choice,
                  const Reach *reach, Group *group) {
    const Shuffler *shuffler = choice->shuffler;
    ptrdiff_t stride = nest->rows.source_stride;
    int lane = shuffler->lane_bytes, slot = lane / choice->slots, rows = choice->rows_per_load;
    /* A load lies so that what it takes in excess is on the side of the rows to come. */
    ptrdiff_t origin = stride > 0 ? reach->low : reach->high - lane;
    ShufflePlan *plan = &group->plan;
    *plan = (ShufflePlan){
        .packings = packings[lane == MAX_LANE_BYTES][slot - 1],
        .load_offset = origin - streams->source_offset,
        .row_stride = stride,
        .slots = choice->slots,
        .stream_count = choice->stream_count,
        .rows_per_load = rows,
        .packs = rows * reach->bytes != choice->stream_count * slot,
    };
    group->block_rows = block_rows(choice);
    group->margin_rows = margin_rows(choice, reach, magnitude(stride));
    for (int i = 0; i < choice->stream_count; i++) {
        plan->widths[i] = (uint8_t)streams[i].width;
        plan->gathers |= !fill_slot(nest, &streams[i], origin, rows, plan->gather, i * slot);
    }
}

void plan_group(const Nest *nest, const Stream *streams, int available, ptrdiff_t rows,
                Group *group) {
    group->shuffler = NULL;
    group->stream_count = 1;
    ptrdiff_t pitch = magnitude(nest->rows.source_stride);
    Reach reaches[MAX_SLOTS];
    int count = pitch ? measure_streams(streams, available, reaches) : 0;
    if (!count)
        return;
    Candidate choice = choose(streams, reaches, count, count == available, pitch, rows);
    group->shuffler = choice.shuffler;
    group->stream_count = choice.stream_count;
    if (choice.shuffler)
        build(nest, streams, &choice, &reaches[choice.stream_count - 1], group);
}

bool group_fits(const Group *group, const Stream *planned, const Stream *streams, int available) {
    if (!group->shuffler || group->stream_count > available)
        return false;
    ptrdiff_t shift = streams->source_offset - planned->source_offset;
    for (int i = 0; i < group->stream_count; i++) {
        const Stream *a = &planned[i], *b = &streams[i];
        if (a->source_offset + shift != b->source_offset || a->width != b->width ||
            a->target_stride != b->target_stride)
            return false;
    }
    return true;
}
