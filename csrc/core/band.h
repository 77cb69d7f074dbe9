/* A band is as many neighbouring streams as are copied together, tile by tile, so that each row
 * of the source comes from memory once. */
#ifndef ONNXSPLIT_BAND_H
#define ONNXSPLIT_BAND_H

#include "core/groups.h"

enum {
    BAND_STREAMS = 64,
    STAGE_BYTES = LARGEST_TILE_BYTES + 2 * BAND_STREAMS * CACHE_LINE,
};

typedef struct {
    const Nest *nest;
    char *stage;      /* scratch on the way to streaming stores, or NULL not to stream */
    bool is_one_pass; /* one kernel call reads each row, so only the stage needs tiles */
    bool looks_ahead; /* whether to prefetch the next tile, which must then be one stretch */
    bool prefetches;  /* as in CacheUse */
    int stream_count;
    ptrdiff_t tile_rows;
    Stream streams[BAND_STREAMS];
    const Group *group_at[BAND_STREAMS]; /* for the first stream of each group */
    ptrdiff_t ahead_at[BAND_STREAMS];    /* likewise: how far ahead its kernel prefetches */
    Group groups[BAND_STREAMS];
} Band;

/* Where the loops outside the rows stand. */
typedef struct {
    ptrdiff_t source, target, target_scaled;
} Position;

static inline void advance(Position *position, const Loop *loop, ptrdiff_t steps) {
    position->source += steps * loop->source_stride;
    position->target += steps * loop->target_stride;
    position->target_scaled += steps * loop->target_scale;
}

/* Groups the band's streams and sizes its tiles, for `total_rows` rows in all. */
void plan_band(Band *band, ptrdiff_t total_rows);

/* Copies `rows` rows from `position` on, at each of `runs` steps of the innermost outer loop.
 * It touches nothing beyond them. */
void run_band(const Band *band, Position position, ptrdiff_t rows, ptrdiff_t runs);

#endif
