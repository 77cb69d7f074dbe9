/* Cuts a job into shares for the pool, and each share into loop nests. */
#include "core/copy.h"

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
    bool streaming;
} Work;

static void copy_part_by_part(const Work *work, ptrdiff_t begin, ptrdiff_t end) {
    const CopyJob *job = work->job;
    ptrdiff_t slab = work->bytes / (ptrdiff_t)job->source->shape.dims[job->axis];
    const Part *last = job->parts + job->part_count;
    for (const Part *part = find_part(job->parts, job->part_count, begin / slab);
         part < last && part->start * slab < end; part++) {
        Nest nest;
        plan_part(job, part, &nest);
        ptrdiff_t offset = part->start * slab;
        if (end - begin == work->bytes && !work->streaming && run_small_nest(&nest))
            continue;
        run_nest(&nest, larger(begin - offset, 0), smaller(end - offset, part->length * slab),
                 work->streaming);
    }
}

/* A share is a range of the job's bytes, which each nest maps to rows or columns of its own. */
static void copy_share(const void *context, size_t share) {
    const Work *work = context;
    ptrdiff_t begin = (ptrdiff_t)share * work->share_bytes;
    ptrdiff_t end = begin + smaller(work->share_bytes, work->bytes - begin);
    if (work->joint)
        run_nest(work->joint, begin, end, work->streaming);
    else
        copy_part_by_part(work, begin, end);
    if (work->streaming)
        active_kernels->fence();
}

static bool repays_threads(const Work *work) {
    ptrdiff_t streams = work->joint ? count_streams(work->joint) : work->job->part_count;
    return work->bytes >= (ptrdiff_t)2 * BYTES_PER_THREAD &&
           work->bytes / SHARED_BYTES_PER_STREAM >= streams;
}

void copy_parts(const CopyJob *job) {
    Nest nest;
    ptrdiff_t bytes = layout_bytes(job->source);
    Work work = {job, plan_jointly(job, &nest) ? &nest : NULL, bytes, bytes,
                 bytes >= streaming_bytes && active_kernels->stream_rows};
    if (!repays_threads(&work)) {
        if (!work.joint || work.streaming || !run_small_nest(work.joint))
            copy_share(&work, 0);
        return;
    }
    int threads = pool_threads_for((size_t)bytes);
    ptrdiff_t shares = 1;
    if (threads > 1) {
        ptrdiff_t each = bytes / threads;
        shares = threads * larger(smaller(SHARES_PER_THREAD, 1 + each / SMALLEST_SHARE),
                                  each / LARGEST_SHARE);
        work.share_bytes = (bytes - 1) / shares + 1;
    }
    pool_run(copy_share, &work, (size_t)((bytes - 1) / work.share_bytes + 1), threads);
}
