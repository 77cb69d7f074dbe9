#include "core/band.h"

/* Narrow streams pass through this much scratch on their way to streaming stores. */
enum { STAGE_BYTES = TILE_BYTES + (2 * NARROW_TILE_ROWS + 2 * MAX_SLOTS) * CACHE_LINE };

static const Group ROW_BY_ROW = {.stream_count = 1};

static void plan_groups(Band *band, ptrdiff_t total_rows) {
    const Nest *nest = band->nest;
    bool worth_planning = total_rows * band->stream_count >= FEWEST_SHUFFLED_ITEMS;
    Group *unused = band->groups;
    for (int at = 0, previous = 0; at < band->stream_count;
         previous = at, at += band->group_at[at]->stream_count) {
        const Stream *streams = &band->streams[at];
        int available = band->stream_count - at;
        if (!worth_planning) {
            band->group_at[at] = &ROW_BY_ROW;
        } else if (at && group_fits(band->group_at[previous], &band->streams[previous], streams,
                                    available)) {
            band->group_at[at] = band->group_at[previous];
        } else {
            plan_group(nest, streams, available, smaller(total_rows, nest->rows.count), unused);
            band->group_at[at] = unused++;
        }
    }
}

void plan_band(Band *band, ptrdiff_t total_rows) {
    plan_groups(band, total_rows);
    band->tile_rows = total_rows;
    const Stream *first = band->streams;
    bool one_sweep = band->group_at[0]->stream_count == band->stream_count &&
                     (band->group_at[0]->shuffler || first->pieces == 1) &&
                     band->nest->repeats.count == 1;
    if (one_sweep && !band->streaming)
        return;
    ptrdiff_t row_bytes = 0, narrowest = PTRDIFF_MAX;
    for (int i = 0; i < band->stream_count; i++) {
        row_bytes += stream_width(&first[i]);
        narrowest = smaller(narrowest, first[i].piece);
    }
    if (narrowest >= CACHE_LINE) {
        band->tile_rows = one_sweep ? total_rows : larger(WIDE_TILE_BYTES / row_bytes, 1);
        return;
    }
    ptrdiff_t pitch = smaller(magnitude(band->nest->rows.source_stride), row_bytes + CACHE_LINE);
    ptrdiff_t rows = TILE_BYTES / larger(row_bytes, pitch);
    band->tile_rows = larger(rows - rows % NARROW_TILE_ROWS, NARROW_TILE_ROWS);
}

/* Copies a tile of a group. `rows_left` counts the rows from the tile's start that may be touched.
 */
static void copy_group(const Nest *nest, const Group *group, const Stream *streams,
                       const char *source, char *const *targets, ptrdiff_t rows,
                       ptrdiff_t rows_left) {
    ptrdiff_t done = 0, stride = nest->rows.source_stride;
    if (group->shuffler) {
        ptrdiff_t safe_rows = smaller(rows, rows_left - group->margin_rows);
        if (safe_rows >= group->block_rows) {
            group->shuffler->shuffle(&group->plan, source + streams->source_offset, targets,
                                     safe_rows);
            done = safe_rows;
        }
    }
    for (int i = 0; done < rows && i < group->stream_count; i++) {
        const Stream *stream = &streams[i];
        char *target = targets[i] + done * stream->target_stride;
        const char *from = source + done * stride + stream->source_offset;
        for (ptrdiff_t piece = 0; piece < stream->pieces; piece++)
            active_kernels->copy_rows(target + piece * stream->piece, stream->target_stride,
                                      from + piece * nest->columns.source_stride, stride,
                                      rows - done, stream->piece);
    }
}

static NOINLINE void stream_group(const Nest *nest, const Group *group, const Stream *streams,
                                  const char *source, char *const *targets, ptrdiff_t rows,
                                  ptrdiff_t rows_left) {
    _Alignas(CACHE_LINE) char stage[STAGE_BYTES];
    char *staged[MAX_SLOTS];
    ptrdiff_t used = 0;
    bool fits = true;
    for (int i = 0; fits && i < group->stream_count; i++) {
        ptrdiff_t bytes = rows * stream_width(&streams[i]);
        staged[i] = stage + used;
        used += (bytes / CACHE_LINE + 2) * CACHE_LINE; /* room for a kernel's spill */
        fits = bytes >= CACHE_LINE && used <= STAGE_BYTES;
    }
    copy_group(nest, group, streams, source, fits ? staged : targets, rows, rows_left);
    for (int i = 0; fits && i < group->stream_count; i++)
        active_kernels->stream_rows(targets[i], staged[i], 0, 1, rows * stream_width(&streams[i]));
}

static void copy_tile(const Band *band, Position position, ptrdiff_t rows, ptrdiff_t rows_left) {
    const Nest *nest = band->nest;
    const char *source = nest->source + position.source;
    for (int at = 0; at < band->stream_count; at += band->group_at[at]->stream_count) {
        const Group *group = band->group_at[at];
        const Stream *streams = &band->streams[at];
        char *targets[MAX_SLOTS];
        for (int i = 0; i < group->stream_count; i++)
            targets[i] = streams[i].target + position.target +
                         position.target_scaled * streams[i].part_length;
        if (!band->streaming || !stream_is_dense(streams))
            copy_group(nest, group, streams, source, targets, rows, rows_left);
        else if (!group->shuffler && streams->piece >= CACHE_LINE)
            active_kernels->stream_rows(targets[0], source + streams->source_offset,
                                        nest->rows.source_stride, rows, streams->piece);
        else
            stream_group(nest, group, streams, source, targets, rows, rows_left);
    }
}

void run_band(const Band *band, Position position, ptrdiff_t rows) {
    const Nest *nest = band->nest;
    /* A last tile too short for a shuffle kernel joins the one before it. */
    ptrdiff_t slack = band->tile_rows >= NARROW_TILE_ROWS ? 2 * NARROW_TILE_ROWS - 1 : 0;
    while (rows) {
        ptrdiff_t tile = rows - slack <= band->tile_rows ? rows : band->tile_rows;
        Position repeat = position;
        for (ptrdiff_t i = 0; i < nest->repeats.count; i++, advance(&repeat, &nest->repeats, 1))
            copy_tile(band, repeat, tile, rows);
        advance(&position, &nest->rows, tile);
        rows -= tile;
    }
}
