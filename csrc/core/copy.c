/* Cuts a job into shares for the pool, and gives each to a nest or to a permutation. */
#include "core/copy.h"

#include <stdatomic.h>

#include "core/box.h"
#include "core/cache.h"
#include "core/groups.h"
#include "core/pool.h"
#include "system/system.h"

static ptrdiff_t streaming_bytes;

void engine_init(void) {
    system_init();
    groups_init();
    pool_init();
    cache_init();
    /* A server's cache is shared with other tenants. */
    uint64_t cache = system_cache_bytes() ? system_cache_bytes() : ASSUMED_CACHE_BYTES;
    cache = cache < LARGEST_CACHE_SHARE ? cache : LARGEST_CACHE_SHARE;
    streaming_bytes = (ptrdiff_t)cache / 8 * STREAMING_EIGHTHS;
}

ptrdiff_t streaming_threshold(void) {
    return streaming_bytes;
}

typedef struct {
    const CopyJob *job;
    const Nest *joint; /* NULL if each part is better planned by itself */
    ptrdiff_t bytes, share_bytes;
    Cut cut; /* of a job that is not joint */
    CacheUse use;
} Work;

static void copy_share(const void *context, size_t share) {
    const Work *work = context;
    ptrdiff_t begin = (ptrdiff_t)share * work->share_bytes;
    if (work->joint)
        run_nest(work->joint, begin, begin + smaller(work->share_bytes, work->bytes - begin),
                 work->use);
    else
        copy_box(work->job, work->cut, (ptrdiff_t)share, work->use);
    if (work->use.streams)
        active_kernels->fence();
}

/* Prefetching gains up to 60% on a source in memory, and loses up to 10% on one in the cache. What
 * lies where the last copy read has just been read, or was written there since. */
static bool is_cold(const Layout *source, ptrdiff_t bytes) {
    static _Atomic(const char *) last_source;
    if (bytes <= TILE_BYTES)
        return false;
    bool is_new = atomic_load_explicit(&last_source, memory_order_relaxed) != source->data;
    if (is_new)
        atomic_store_explicit(&last_source, source->data, memory_order_relaxed);
    return is_new || bytes >= ALWAYS_COLD_BYTES;
}

/* How many times as long as a plain copy in the cache the work takes. */
static int slowness(const Work *work) {
    if (work->bytes >= WAKE_BYTES) /* every threshold is passed anyway */
        return 1;
    if (!work->joint && is_permuted(work->job))
        return PERMUTATION_EFFORT;
    return work->use.prefetches ? COLD_EFFORT : 1;
}

/* The bytes of a plain copy that takes as long, or 0 if threads would not repay their cost. */
static ptrdiff_t effort_to_share(const Work *work) {
    const ptrdiff_t least = (ptrdiff_t)2 * BYTES_PER_THREAD;
    if (work->bytes < least / PERMUTATION_EFFORT)
        return 0;
    ptrdiff_t effort = work->bytes * slowness(work);
    ptrdiff_t streams = work->joint ? count_streams(work->joint) : work->job->part_count;
    return effort >= least && work->bytes / SHARED_BYTES_PER_STREAM >= streams ? effort : 0;
}

static ptrdiff_t count_shares(ptrdiff_t bytes, int threads, ptrdiff_t smallest) {
    ptrdiff_t each = bytes / threads;
    return threads == 1 ? 1
                        : threads * larger(smaller(SHARES_PER_THREAD, 1 + each / smallest),
                                           each / LARGEST_SHARE);
}

void copy_parts(const CopyJob *job) {
    Nest nest;
    ptrdiff_t bytes = layout_bytes(job->source);
    Work work = {.job = job,
                 .joint = plan_jointly(job, &nest) ? &nest : NULL,
                 .bytes = bytes,
                 .share_bytes = bytes,
                 .cut = UNCUT,
                 .use = {bytes >= streaming_bytes && active_kernels->stream_rows,
                         is_cold(job->source, bytes)}};
    ptrdiff_t effort = effort_to_share(&work);
    if (!effort) {
        if (!work.joint || work.use.streams || !run_small_nest(work.joint))
            copy_share(&work, 0);
        return;
    }
    int threads = pool_threads_for((size_t)effort);
    ptrdiff_t shares = count_shares(bytes, threads, work.joint ? SMALLEST_SHARE : SMALLEST_BOX);
    if (work.joint) {
        work.share_bytes = (bytes - 1) / shares + 1;
        shares = (bytes - 1) / work.share_bytes + 1;
    } else {
        work.cut = choose_cut(job, shares, threads);
        shares = work.cut.boxes;
    }
    pool_run(copy_share, &work, (size_t)shares, threads);
}
