/* The limit that a Split is held to: memcpy between mapped buffers, on threads that never sleep. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum { MOST_THREADS = 256, STOP = -1 };

static char *target;
static const char *source;
static size_t size, source_count, thread_count;
static size_t earlier_rounds; /* so that a later call goes on to sources that are not cached */
static _Alignas(64) atomic_long round_begun;
static _Alignas(64) atomic_size_t shares_done;

static void copy_share(size_t index, long round) {
    size_t begin = size * index / thread_count, end = size * (index + 1) / thread_count;
    const char *from = source + (earlier_rounds + (size_t)round) % source_count * size;
    memcpy(target + begin, from + begin, end - begin);
}

static void *help(void *index) {
    for (long seen = 0;;) {
        long round = atomic_load(&round_begun);
        if (round == STOP)
            return NULL;
        if (round != seen) {
            copy_share(*(size_t *)index, round);
            atomic_fetch_add(&shares_done, 1);
            seen = round;
        }
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Writes the seconds per copy of each of `samples` batches of `batch` copies. They take turns
 * at the `sources` that lie end to end at `from`. */
void time_memcpy(char *to, const char *from, size_t bytes, size_t sources, size_t threads,
                 long batch, long samples, double *seconds) {
    pthread_t helpers[MOST_THREADS];
    size_t indices[MOST_THREADS], started = 1;
    target = to, source = from, size = bytes, source_count = sources;
    round_begun = 0, shares_done = 0;
    for (; started < threads && started < MOST_THREADS; started++) {
        indices[started] = started;
        if (pthread_create(&helpers[started], NULL, help, &indices[started]))
            break;
    }
    thread_count = started;
    for (long sample = 0, round = 1; sample < samples; sample++) {
        double start = now();
        for (long i = 0; i < batch; i++, round++) {
            atomic_store_explicit(&round_begun, round, memory_order_release);
            copy_share(0, round);
            while (atomic_load(&shares_done) < (size_t)round * (started - 1)) {
            }
        }
        seconds[sample] = (now() - start) / (double)batch;
    }
    round_begun = STOP;
    for (size_t i = 1; i < started; i++)
        pthread_join(helpers[i], NULL);
    earlier_rounds += (size_t)(batch * samples);
}
