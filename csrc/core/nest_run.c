/* Runs a share of a loop nest: picks its rows and columns, and feeds them to bands. */
#include "core/band.h"
#include "core/cache.h"

/* `rows` counts through the outer loops too. `bytes` lie within a row as it would be if dense. */
typedef struct {
    Range rows, bytes;
} Share;

static Share find_share(const Nest *nest, ptrdiff_t begin, ptrdiff_t end) {
    ptrdiff_t rows = nest->rows.count, row_bytes = nest->columns.count * nest->piece;
    for (int i = 0; i < nest->outer_count; i++)
        rows *= nest->outer[i].count;
    Share share = {{0, rows}, {0, row_bytes}};
    ptrdiff_t total = rows * row_bytes;
    if (end - begin == total)
        return share;
    bool narrow = row_bytes / count_streams(nest) < COLUMN_GRAIN;
    ptrdiff_t row_grain = narrow ? NARROW_TILE_ROWS : 1;
    bool by_rows = rows / row_grain >= row_bytes / (narrow ? COLUMN_GRAIN : WIDE_COLUMN_GRAIN);
    Range *cut = by_rows ? &share.rows : &share.bytes;
    ptrdiff_t grain = by_rows ? row_grain : COLUMN_GRAIN;
    ptrdiff_t grain_bytes = grain * (by_rows ? row_bytes : rows);
    cut->begin = begin / grain_bytes * grain;
    if (end < total)
        cut->end = end / grain_bytes * grain;
    return share;
}

/* Runs the band over its rows, and empties it. */
static void flush_band(Band *band, Range rows) {
    const Nest *nest = band->nest;
    plan_band(band, rows.end - rows.begin);
    Position position = {0};
    ptrdiff_t indices[MAX_RANK], row = rows.begin, rest = 0;
    indices[0] = 0;
    if (row >= nest->rows.count) {
        rest = row / nest->rows.count;
        row %= nest->rows.count;
    }
    for (int i = 0; i < nest->outer_count; i++) {
        indices[i] = rest % nest->outer[i].count;
        rest /= nest->outer[i].count;
        advance(&position, &nest->outer[i], indices[i]);
    }
    for (ptrdiff_t left = rows.end - rows.begin; left; row = 0) {
        ptrdiff_t run_rows = smaller(left, nest->rows.count - row), runs = 1;
        if (run_rows == nest->rows.count && left > run_rows)
            runs = smaller(left / run_rows, nest->outer[0].count - indices[0]);
        Position start = position;
        advance(&start, &nest->rows, row);
        run_band(band, start, run_rows, runs);
        left -= run_rows * runs;
        for (int i = 0; i < nest->outer_count; i++, runs = 1) {
            bool wraps = indices[i] + runs == nest->outer[i].count;
            advance(&position, &nest->outer[i], wraps ? -indices[i] : runs);
            indices[i] = wraps ? 0 : indices[i] + runs;
            if (!wraps)
                break;
        }
    }
    band->stream_count = 0;
}

static ptrdiff_t row_target_stride(const Nest *nest, const Part *part) {
    return nest->rows.target_stride + nest->rows.target_scale * part->length;
}

/* Adds what the share has of `count` columns of a part, from its column `first` on. */
static void add_stream(Band *band, const Share *share, const Part *part, ptrdiff_t first,
                       ptrdiff_t count) {
    const Nest *nest = band->nest;
    ptrdiff_t column = part->start + first;
    Range bytes = {column * nest->piece, (column + count) * nest->piece};
    /* Only a wide stream is cut between shares; a narrow one goes where it begins. */
    bool divisible = bytes.end - bytes.begin >= COLUMN_GRAIN;
    if (!divisible && bytes.begin < share->bytes.begin)
        return;
    ptrdiff_t skipped = larger(share->bytes.begin - bytes.begin, 0);
    ptrdiff_t end = divisible ? smaller(bytes.end, share->bytes.end) : bytes.end;
    ptrdiff_t width = end - bytes.begin - skipped;
    band->streams[band->stream_count++] = (Stream){
        .target = part->data + first * nest->columns.target_stride + skipped,
        .target_stride = nest->rows.count == 1 ? width : row_target_stride(nest, part),
        .source_offset = column * nest->columns.source_stride + skipped,
        .width = width,
        .part_length = part->length,
    };
    if (band->stream_count == BAND_STREAMS)
        flush_band(band, share->rows);
}

bool run_small_nest(const Nest *nest) {
    ptrdiff_t rows = nest->rows.count, piece = nest->piece;
    if (nest->outer_count || nest->stream_per_column)
        return false;
    const Part *end = nest->parts + nest->part_count;
    if (rows >= FEWEST_SHUFFLED_ROWS) {
        if (rows * nest->columns.count * piece > TILE_BYTES)
            return false;
        ptrdiff_t narrow_items = 0;
        for (const Part *part = nest->parts; part < end; part++)
            narrow_items += part->length * piece < NARROW_PIECE ? rows : 0;
        if (narrow_items >= FEWEST_SHUFFLED_ITEMS)
            return false;
    }
    static const Steps once = {1, 0, 0};
    for (const Part *part = nest->parts; part < end; part++) {
        Steps steps = {rows, nest->rows.source_stride, row_target_stride(nest, part)};
        active_kernels->copy_rows(part->data, nest->source + part->start * piece,
                                  part->length * piece, &steps, &once, 0);
    }
    return true;
}

void run_nest(const Nest *nest, ptrdiff_t begin, ptrdiff_t end, CacheUse use) {
    Share share = find_share(nest, begin, end);
    if (share.rows.begin == share.rows.end || share.bytes.begin == share.bytes.end)
        return;
    Band band;
    band.nest = nest;
    band.stage = use.streams ? cache_allocate(STAGE_BYTES) : NULL; /* too much for a small stack */
    band.prefetches = use.prefetches;
    band.stream_count = 0;
    Range columns = {share.bytes.begin / nest->piece, (share.bytes.end - 1) / nest->piece + 1};
    const Part *last = nest->parts + nest->part_count;
    for (const Part *part = find_part(nest->parts, nest->part_count, columns.begin);
         part < last && part->start < columns.end; part++) {
        if (!nest->stream_per_column) {
            add_stream(&band, &share, part, 0, part->length);
            continue;
        }
        ptrdiff_t stop = smaller(part->length, columns.end - part->start);
        for (ptrdiff_t column = larger(columns.begin - part->start, 0); column < stop; column++)
            add_stream(&band, &share, part, column, 1);
    }
    if (band.stream_count)
        flush_band(&band, share.rows);
    cache_free(band.stage);
}
