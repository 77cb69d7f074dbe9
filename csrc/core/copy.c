/* Cuts a job into shares for the pool, and gives each to a nest or to a permutation. */
#include "core/copy.h"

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
    bool streaming;
} Work;

static void copy_share(const void *context, size_t share) {
    const Work *work = context;
    ptrdiff_t begin = (ptrdiff_t)share * work->share_bytes;
    if (work->joint)
        run_nest(work->joint, begin, begin + smaller(work->share_bytes, work->bytes - begin),
                 work->streaming);
    else
        copy_box(work->job, work->cut, (ptrdiff_t)share,
                 (BoxMode){work->streaming, work->bytes >= PREFETCHED_PERMUTATION_BYTES});
    if (work->streaming)
        active_kernels->fence();
}

/* The bytes of a plain copy that takes as long, or 0 if threads would not repay their cost. */
static ptrdiff_t effort_to_share(const Work *work) {
    const ptrdiff_t least = (ptrdiff_t)2 * BYTES_PER_THREAD;
    if (work->bytes < least / PERMUTATION_EFFORT)
        return 0;
    bool is_slow = !work->joint && work->bytes < WAKE_BYTES && is_permuted(work->job);
    ptrdiff_t effort = is_slow ? work->bytes * PERMUTATION_EFFORT : work->bytes;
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
                 .streaming = bytes >= streaming_bytes && active_kernels->stream_rows};
    ptrdiff_t effort = effort_to_share(&work);
    if (!effort) {
        if (!work.joint || work.streaming || !run_small_nest(work.joint))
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
