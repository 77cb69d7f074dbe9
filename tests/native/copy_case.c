#define _GNU_SOURCE
#include "copy_case.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/box.h"
#include "core/nest.h"
#include "kernels/kernels.h"

enum { SOURCE_BYTES = 16 * MOST_CASE_BYTES, FENCE_BYTES = 128, FILLER = 0xa5 };

static char *map_between_guards(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *map = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map != MAP_FAILED && mprotect(map + page, size, PROT_READ | PROT_WRITE) == 0);
    return map + page;
}

static char *place(const CopyCase *test, char *area, ptrdiff_t area_bytes, ptrdiff_t bytes) {
    CHECK(bytes + test->misalignment + FENCE_BYTES <= area_bytes);
    return test->at_end ? area + area_bytes - bytes - test->misalignment
                        : area + test->misalignment;
}

/* The bytes from the lowest item to the end of the highest, and where the first item is in them. */
static ptrdiff_t measure_source(const Layout *source, ptrdiff_t *first) {
    ptrdiff_t extent = source->item_size;
    *first = 0;
    for (int i = 0; i < source->shape.rank; i++) {
        ptrdiff_t reach = (ptrdiff_t)(source->shape.dims[i] - 1) * source->strides[i];
        *first -= smaller(reach, 0);
        extent += magnitude(reach);
    }
    return extent;
}

static void place_source(CopyCase *test) {
    static char *area;
    if (!area) {
        area = map_between_guards(SOURCE_BYTES);
        Dice dice = {0};
        for (size_t i = 0; i < SOURCE_BYTES; i++)
            area[i] = (char)roll(&dice, 256);
    }
    ptrdiff_t first, extent = measure_source(&test->source, &first);
    test->source.data = place(test, area, SOURCE_BYTES, extent) + first;
}

static CacheUse cache_use(const CopyCase *test) {
    return (CacheUse){test->streaming && active_kernels->stream_rows, test->prefetching};
}

/* Shares run last to first, so that a store that spills into the next share is caught. */
static void run_in_shares(const CopyCase *test, const Nest *nest, ptrdiff_t bytes) {
    if (test->shares == 2 && run_small_nest(nest))
        return;
    for (ptrdiff_t share = test->shares; share > 0; share--) {
        ptrdiff_t begin = bytes * (share - 1) / test->shares, end = bytes * share / test->shares;
        if (begin < end)
            run_nest(nest, begin, end, cache_use(test));
    }
}

/* Any axis must do for a cut, whichever one the engine would choose. */
static void run_in_boxes(const CopyCase *test, const CopyJob *job) {
    int axis = test->misalignment % job->source->shape.rank;
    Cut cut = {axis, smaller(test->shares, (ptrdiff_t)job->source->shape.dims[axis])};
    if (test->shares == 3)
        cut = choose_cut(job, test->shares, 2);
    for (ptrdiff_t box = cut.boxes; box--;)
        copy_box(job, cut, box, cache_use(test));
}

static void verify_part(const CopyCase *test, const Part *part) {
    const Layout *source = &test->source;
    ptrdiff_t index[MAX_RANK] = {0}, item = source->item_size;
    const char *from = source->data + part->start * source->strides[test->axis];
    for (const char *to = part->data;; to += item * test->target_step) {
        CHECK(memcmp(to, from, (size_t)item) == 0);
        for (ptrdiff_t gap = item; to > part->data && gap < item * test->target_step; gap++)
            CHECK(to[item - 1 - gap] == (char)FILLER);
        int i = source->shape.rank - 1;
        for (; i >= 0 && index[i] + 1 == (i == test->axis ? part->length : source->shape.dims[i]);
             i--) {
            from -= index[i] * source->strides[i];
            index[i] = 0;
        }
        if (i < 0)
            return;
        index[i]++;
        from += source->strides[i];
    }
}

void run_case(CopyCase *test) {
    enum { TARGET_BYTES = 4 * MOST_CASE_BYTES };
    static char *areas[MOST_CASE_PARTS];
    place_source(test);
    const Layout *source = &test->source;
    ptrdiff_t bytes = layout_bytes(source),
              slab = bytes / (ptrdiff_t)source->shape.dims[test->axis];
    Part parts[MOST_CASE_PARTS];
    char *fences[MOST_CASE_PARTS];
    const int part_count = test->part_count;
    CHECK(part_count > 0);
    for (ptrdiff_t i = 0, start = 0; i < part_count; start += test->lengths[i++]) {
        if (!areas[i])
            areas[i] = map_between_guards(TARGET_BYTES);
        ptrdiff_t size = slab * test->lengths[i] * test->target_step;
        parts[i] = (Part){place(test, areas[i], TARGET_BYTES, size), start, test->lengths[i]};
        fences[i] = test->at_end ? parts[i].data - FENCE_BYTES : parts[i].data + size;
        memset(parts[i].data, FILLER, (size_t)size);
        memset(fences[i], FILLER, FENCE_BYTES);
    }
    CHECK(source->shape.rank > 0 && source->shape.rank <= MAX_RANK);
    ptrdiff_t strides[MAX_RANK], stride = source->item_size * test->target_step;
    for (int i = source->shape.rank - 1; i >= 0; stride *= (ptrdiff_t)source->shape.dims[i--])
        strides[i] = stride;
    CopyJob job = {source, test->axis, parts, part_count, test->target_step > 1 ? strides : NULL};
    Nest nest;
    if (test->shares == 0)
        copy_parts(&job);
    else if (test->shares < ONLY_BOXES && plan_jointly(&job, &nest))
        run_in_shares(test, &nest, bytes);
    else
        run_in_boxes(test, &job);
    for (int i = 0; i < part_count; i++) {
        verify_part(test, &parts[i]);
        for (int at = 0; at < FENCE_BYTES; at++)
            CHECK(fences[i][at] == (char)FILLER);
    }
}

static void draw_layout(Dice *dice, ptrdiff_t most_bytes, Layout *source) {
    static const ptrdiff_t item_sizes[] = {1, 1, 2, 4, 4, 8, 16, 3, 12, 40};
    static const ptrdiff_t longest[] = {2, 5, 5, 20, 70, 300, 3000};
    static const ptrdiff_t steps[] = {1, 1, 1, 1, 1, 1, 1, 1, -1, -1, 2, -2, 3, 0};
    source->item_size = item_sizes[roll(dice, 10)];
    int rank = source->shape.rank = 1 + (int)roll(dice, 6), order[6] = {0, 1, 2, 3, 4, 5};
    if (roll(dice, 2) == 0) {
        for (int i = 1; i < rank; i++) {
            int other = (int)roll(dice, i + 1);
            order[i] = order[other];
            order[other] = i;
        }
    }
    bool is_view = roll(dice, 2);
    ptrdiff_t stride = source->item_size, room = most_bytes >> roll(dice, 8);
    for (int i = rank - 1; i >= 0; i--) {
        ptrdiff_t step = is_view ? steps[roll(dice, 14)] : 1;
        ptrdiff_t count = 1 + roll(dice, larger(smaller(longest[roll(dice, 7)], room / stride), 1));
        source->shape.dims[order[i]] = count;
        source->strides[order[i]] = stride * step;
        stride *= count * larger(magnitude(step), 1) + (is_view ? roll(dice, 4) / 3 : 0);
    }
}

void draw_case(Dice *dice, ptrdiff_t most_bytes, CopyCase *drawn) {
    draw_layout(dice, most_bytes, &drawn->source);
    int rank = drawn->source.shape.rank;
    drawn->axis = roll(dice, 2) ? rank - 1 : (int)roll(dice, rank);
    ptrdiff_t left = (ptrdiff_t)drawn->source.shape.dims[drawn->axis], style = roll(dice, 5);
    ptrdiff_t equal = style == 0 ? left : style == 1 ? 1 : 1 + roll(dice, 6);
    for (drawn->part_count = 0; left; left -= drawn->lengths[drawn->part_count++]) {
        ptrdiff_t length = style < 3 ? equal : 1 + roll(dice, roll(dice, 4) ? 4 : 100);
        bool is_last = drawn->part_count == MOST_CASE_PARTS - 1;
        drawn->lengths[drawn->part_count] = is_last ? left : smaller(length, left);
    }
    drawn->target_step = drawn->part_count == 1 && roll(dice, 5) == 0 ? 2 : 1;
    drawn->at_end = roll(dice, 2);
    drawn->misalignment = roll(dice, 2) ? 0 : (int)roll(dice, 64);
    drawn->shares = (int)roll(dice, ONLY_BOXES + 1);
    drawn->streaming = roll(dice, 3) == 0;
    drawn->prefetching = roll(dice, 2);
}
