/* Runs a band's tiles, with ordinary or streaming stores. */
#include "core/band.h"

#include <assert.h>
#include <string.h>

/* Copies the rows of a tile from `first_row` on, for the stream that is the tile's `index`. */
static void copy_stream(const Nest *nest, const Stream *streams, int index, const Tile *tile,
                        ptrdiff_t first_row) {
    const Stream *stream = &streams[index];
    Steps rows = {tile->rows - first_row, nest->rows.source_stride, stream->target_stride};
    Steps runs = {tile->runs, tile->run_stride, tile->target_run_strides[index]};
    char *target = tile->targets[index] + first_row * rows.target_stride;
    const char *source = tile->source + (stream->source_offset - streams->source_offset) +
                         first_row * rows.source_stride;
    /* The tile is in cache, so the longer loop may as well be the inner one. */
    bool across =
        rows.count < SHORT_INNER_LOOP && rows.count < runs.count && stream->width < CACHE_LINE;
    active_kernels->copy_rows(target, source, stream->width, across ? &runs : &rows,
                              across ? &rows : &runs, tile->ahead);
}

/* `rows_left` counts the rows of a run that may be touched, from the tile's first. */
static ALWAYS_INLINE void copy_group(const Nest *nest, const Group *group, const Stream *streams,
                                     const Tile *tile, ptrdiff_t rows_left) {
    ptrdiff_t done = group->shuffler ? smaller(tile->rows, rows_left - group->margin_rows) : 0;
    if (group->shuffler && done >= group->block_rows)
        group->shuffler->shuffle(&group->plan, tile, done);
    else
        done = 0;
    for (int i = 0; done < tile->rows && i < group->stream_count; i++)
        copy_stream(nest, streams, i, tile, done);
}

typedef struct {
    char *target;
    const char *source;
    ptrdiff_t bytes;
} StagedStream;

/* What waits in the stage. It is streamed out at the end of the tile, since each change between
 * ordinary and streaming stores costs a trip to memory on AMD CPUs. */
typedef struct {
    int count;
    ptrdiff_t used;
    StagedStream streams[BAND_STREAMS];
} Staged;

/* Copies a group's tile into the stage. Returns false if the tile does not suit that. */
static bool stage_group(const Band *band, const Group *group, const Stream *streams,
                        const Tile *tile, ptrdiff_t rows_left, Staged *staged) {
    Tile diverted;
    memcpy(&diverted, tile, offsetof(Tile, targets)); /* the whole would cost as much as a group */
    ptrdiff_t used = staged->used;
    for (int i = 0; i < group->stream_count; i++) {
        ptrdiff_t run_bytes = tile->rows * streams[i].width;
        ptrdiff_t bytes = run_bytes * tile->runs;
        ptrdiff_t room = (bytes / CACHE_LINE + 2) * CACHE_LINE; /* with a kernel's spill */
        if (bytes < CACHE_LINE || used + room > STAGE_BYTES ||
            (tile->runs > 1 && tile->target_run_strides[i] != run_bytes))
            return false;
        diverted.targets[i] = band->stage + used;
        diverted.target_run_strides[i] = run_bytes;
        staged->streams[staged->count + i] =
            (StagedStream){tile->targets[i], diverted.targets[i], bytes};
        used += room;
    }
    copy_group(band->nest, group, streams, &diverted, rows_left);
    staged->count += group->stream_count;
    staged->used = used;
    return true;
}

static bool stream_group(const Band *band, const Group *group, const Stream *streams,
                         const Tile *tile, ptrdiff_t rows_left, bool begins_run, Staged *staged) {
    /* Each unbroken stretch of the target may begin and end with a partial line. */
    bool dense = stream_is_dense(streams);
    ptrdiff_t stretch_rows = dense ? tile->rows : 1, stride = band->nest->rows.source_stride;
    bool is_long = (dense && tile->runs == 1) || stretch_rows * streams->width >= STREAM_STRETCH;
    if (group->shuffler || streams->width < CACHE_LINE || !is_long)
        return dense && stage_group(band, group, streams, tile, rows_left, staged);
    StreamEnds ends = {!dense || begins_run, !dense || tile->rows == rows_left};
    for (ptrdiff_t run = 0; run < tile->runs; run++)
        for (ptrdiff_t row = 0; row < tile->rows; row += stretch_rows)
            active_kernels->stream_rows(tile->targets[0] + run * tile->target_run_strides[0] +
                                            row * streams->target_stride,
                                        tile->source + run * tile->run_stride + row * stride,
                                        stride, stretch_rows, streams->width, ends);
    return true;
}

/* Inlined, because GCC drops a call to a function that only prefetches. */
static ALWAYS_INLINE void prefetch_bytes(const char *start, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += CACHE_LINE)
        PREFETCH(start + at);
}

/* Asks for the share of the next tile's `rows` that `count` streams from `first` on have of a row.
 * The CPU's own prefetcher rests while a tile is read again or streamed out. */
static ALWAYS_INLINE void look_ahead(const Band *band, const char *next, ptrdiff_t rows, int first,
                                     int count) {
    const Stream *streams = band->streams;
    ptrdiff_t begin = streams[first].source_offset - streams->source_offset;
    ptrdiff_t end = first + count < band->stream_count
                        ? streams[first + count].source_offset - streams->source_offset
                        : band->nest->rows.source_stride;
    prefetch_bytes(next + streams->source_offset + begin * rows, (end - begin) * rows);
}

static void copy_tile(const Band *band, Position position, Tile *tile, ptrdiff_t rows_left,
                      bool begins_run) {
    const Nest *nest = band->nest;
    const Loop *runs = &nest->outer[0];
    const char *source = nest->source + position.source;
    ptrdiff_t next_rows = band->looks_ahead ? smaller(tile->rows, rows_left - tile->rows) : 0;
    const char *next = source + tile->rows * nest->rows.source_stride;
    if (begins_run && band->looks_ahead)
        prefetch_bytes(source + band->streams->source_offset,
                       smaller(TILE_BYTES, tile->rows * nest->rows.source_stride));
    Staged staged;
    staged.count = 0;
    staged.used = 0;
    for (int at = 0; at < band->stream_count; at += band->group_at[at]->stream_count) {
        const Group *group = band->group_at[at];
        const Stream *streams = &band->streams[at];
        assert(group->stream_count > 0);
        tile->source = source + streams->source_offset;
        tile->ahead = band->ahead_at[at];
        for (int i = 0; i < group->stream_count; i++) {
            ptrdiff_t length = streams[i].part_length;
            tile->targets[i] =
                streams[i].target + position.target + position.target_scaled * length;
            tile->target_run_strides[i] = runs->target_stride + runs->target_scale * length;
        }
        if (next_rows && !band->is_one_pass)
            look_ahead(band, next, next_rows, at, group->stream_count);
        if (!band->stage ||
            !stream_group(band, group, streams, tile, rows_left, begins_run, &staged))
            copy_group(nest, group, streams, tile, rows_left);
    }
    for (int i = 0; i < staged.count; i++) {
        const StagedStream *stream = &staged.streams[i];
        if (next_rows && band->is_one_pass)
            look_ahead(band, next, next_rows, i, 1);
        active_kernels->stream_rows(stream->target, stream->source, 0, 1, stream->bytes,
                                    (StreamEnds){true, true});
    }
}

void run_band(const Band *band, Position position, ptrdiff_t rows, ptrdiff_t runs) {
    const Nest *nest = band->nest;
    Tile tile;
    tile.run_stride = nest->outer[0].source_stride;
    /* A last tile too short for a shuffle kernel joins the one before it. */
    ptrdiff_t most_rows =
        band->tile_rows + (band->tile_rows < NARROW_TILE_ROWS ? 0 : 2 * NARROW_TILE_ROWS - 1);
    ptrdiff_t runs_per_tile = runs > 1 ? larger(most_rows / rows, 1) : 1;
    for (; runs; runs -= tile.runs, advance(&position, &nest->outer[0], tile.runs)) {
        tile.runs = smaller(runs_per_tile, runs);
        Position start = position;
        for (ptrdiff_t left = rows; left; left -= tile.rows) {
            tile.rows = left <= most_rows ? left : band->tile_rows;
            copy_tile(band, start, &tile, left, left == rows);
            advance(&start, &nest->rows, tile.rows);
        }
    }
}
