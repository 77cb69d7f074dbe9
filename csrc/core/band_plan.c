/* Groups a band's streams and sizes its tiles. */
#include "core/band.h"

#include <assert.h>

#define UNTILED (PTRDIFF_MAX / 2)

static const Group ROW_BY_ROW = {.stream_count = 1};

static void plan_groups(Band *band, ptrdiff_t total_rows) {
    const Nest *nest = band->nest;
    ptrdiff_t items = total_rows * band->stream_count;
    ptrdiff_t affordable = items < FEWEST_SHUFFLED_ITEMS ? 0 : 2 + items / ITEMS_PER_PLAN;
    for (int at = 0, previous = 0, planned = 0; at < band->stream_count;
         previous = at, at += band->group_at[at]->stream_count) {
        const Stream *streams = &band->streams[at];
        int available = band->stream_count - at;
        if (at &&
            group_fits(band->group_at[previous], &band->streams[previous], streams, available)) {
            band->group_at[at] = band->group_at[previous];
        } else if (planned < affordable && streams->width <= MAX_LANE_BYTES) {
            Group *group = &band->groups[planned++];
            plan_group(nest, streams, available, smaller(total_rows, nest->rows.count), group);
            band->group_at[at] = group;
        } else {
            band->group_at[at] = &ROW_BY_ROW;
        }
    }
}

/* `pitch` is what one row takes of the cache, and `narrowest` the least width of a stream. */
static ptrdiff_t count_tile_rows(const Band *band, ptrdiff_t total_rows, ptrdiff_t narrowest,
                                 ptrdiff_t pitch) {
    bool is_wide = narrowest >= CACHE_LINE;
    if (band->is_one_pass && (is_wide || !band->stage))
        return UNTILED;
    ptrdiff_t repaying =
        smaller(BYTES_PER_CALL * (ptrdiff_t)band->stream_count / pitch, ROWS_PER_CALL);
    ptrdiff_t fewest = band->stage || band->stream_count < MANY_STREAMS ? 1 : larger(repaying, 1);
    if (is_wide && band->prefetches && !band->stage)
        return larger(COLD_TILE_BYTES / pitch, fewest);
    if (is_wide) {
        /* One or two whole lines a row lose 10% by long runs, and whole pages up to 45%. */
        bool needs_long_runs = !band->stage && narrowest != CACHE_LINE &&
                               narrowest != (ptrdiff_t)2 * CACHE_LINE && narrowest < PAGE_BYTES &&
                               total_rows * pitch >= WIDE_TILE_BYTES;
        return larger((needs_long_runs ? WIDE_TILE_BYTES : TILE_BYTES) / pitch, fewest);
    }
    ptrdiff_t ample = smaller(AMPLE_TILE_ROWS, LARGEST_TILE_BYTES / pitch);
    ptrdiff_t rows =
        band->is_one_pass ? STAGED_TILE_BYTES / pitch : larger(TILE_BYTES / pitch, ample);
    return larger(rows - rows % NARROW_TILE_ROWS, NARROW_TILE_ROWS);
}

/* To the row that comes PREFETCH_BYTES of this stream's lines later, or to such a run if runs are
 * shorter than that. */
static ptrdiff_t reach_ahead(const Nest *nest, const Stream *stream) {
    const Loop *loop = &nest->rows;
    ptrdiff_t bytes = larger(stream->width, smaller(magnitude(loop->source_stride), CACHE_LINE));
    if (nest->outer_count && bytes * loop->count < (ptrdiff_t)2 * PREFETCH_BYTES) {
        bytes *= loop->count;
        loop = &nest->outer[0];
    }
    return loop->source_stride * ((PREFETCH_BYTES - 1) / bytes + 1);
}

void plan_band(Band *band, ptrdiff_t total_rows) {
    plan_groups(band, total_rows);
    const Group *group = band->group_at[0];
    const Stream *streams = band->streams;
    ptrdiff_t row_bytes = 0, narrowest = PTRDIFF_MAX;
    for (int i = 0; i < band->stream_count; i++) {
        row_bytes += streams[i].width;
        narrowest = smaller(narrowest, streams[i].width);
    }
    assert(row_bytes > 0);
    band->is_one_pass = group->stream_count == band->stream_count;
    ptrdiff_t stride = band->nest->rows.source_stride;
    ptrdiff_t pitch = larger(row_bytes, smaller(magnitude(stride), row_bytes + CACHE_LINE));
    band->tile_rows = count_tile_rows(band, total_rows, narrowest, pitch);
    /* With few and long rows, what comes next is the next stream, and not a later row. */
    bool goes_along = stride > WIDEST_PREFETCHED_ROW && row_bytes >= PAGE_BYTES &&
                      !band->is_one_pass &&
                      (band->tile_rows == 1 || total_rows / 2 <= band->tile_rows);
    ptrdiff_t along = goes_along ? PREFETCH_ALONG_BYTES / smaller(band->tile_rows, total_rows) : 0;
    for (int at = 0; at < band->stream_count; at += band->group_at[at]->stream_count)
        band->ahead_at[at] = !band->prefetches ? 0
                             : along           ? along
                                               : reach_ahead(band->nest, &streams[at]);
    band->looks_ahead = (band->stage || (band->prefetches && !band->is_one_pass)) &&
                        stride == pitch && band->tile_rows <= LARGEST_TILE_BYTES / pitch &&
                        pitch <= WIDEST_PREFETCHED_ROW;
}
