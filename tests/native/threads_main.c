/* The pool and the cache under contention, for ThreadSanitizer. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

#include "check.h"
#include "core/cache.h"
#include "core/copy.h"
#include "core/pool.h"

enum { CALLERS = 4, ROUNDS = 150, MOST_SHARES = 64, ROWS = 50000, COLUMNS = 3 };

static char source[ROWS][COLUMNS];

/* Plain counters: a missing order between caller and worker shows as a race on them. */
static void count_share(const void *context, size_t share) {
    (*(int *const *)context)[share]++;
}

static void run_counting_job(Dice *dice) {
    int counts[MOST_SHARES] = {0}, *context = counts;
    ptrdiff_t shares = 1 + roll(dice, MOST_SHARES);
    pool_run(count_share, (const void *)&context, (size_t)shares, 1 + (int)roll(dice, 6));
    for (ptrdiff_t i = 0; i < MOST_SHARES; i++)
        CHECK(counts[i] == (i < shares));
}

static void run_copy(Dice *dice) {
    ptrdiff_t rows = ROWS - roll(dice, ROWS / 3);
    Layout layout = {source[0], 1, {2, {rows, COLUMNS}}, {COLUMNS, 1}};
    Part parts[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        parts[i] = (Part){cache_allocate((size_t)rows), i, 1};
    copy_parts(&(CopyJob){&layout, 1, parts, COLUMNS, NULL});
    for (int i = 0; i < COLUMNS; i++) {
        char *kept = cache_reallocate(parts[i].data, (size_t)(rows + roll(dice, 9000)));
        for (ptrdiff_t row = 0; row < rows; row += 7)
            CHECK(kept[row] == source[row][i]);
        cache_free(kept);
    }
}

/* Blocks overlap, so boxes must keep two threads from writing one byte. */
static void run_transposition(Dice *dice) {
    ptrdiff_t columns = 17 + roll(dice, 300), rows = (ptrdiff_t)sizeof source / columns;
    const char *flat = (const char *)source;
    Layout layout = {(char *)source, 1, {2, {columns, rows}}, {1, columns}};
    Part whole = {cache_allocate(sizeof source), 0, columns};
    copy_parts(&(CopyJob){&layout, 0, &whole, 1, NULL});
    for (ptrdiff_t at = 0; at < columns * rows; at += 97)
        CHECK(whole.data[at] == flat[at % rows * columns + at / rows]);
    cache_free(whole.data);
}

static void *call_repeatedly(void *dice) {
    for (int round = 0; round < ROUNDS; round++) {
        run_copy(dice);
        run_transposition(dice);
        for (int i = 0; i < 10; i++)
            run_counting_job(dice);
        pool_set_thread_count((int)roll(dice, 6));
        if (roll(dice, 20) == 0)
            cache_release();
        if (roll(dice, 10) == 0)
            usleep(1000); /* lets the workers fall asleep */
    }
    return NULL;
}

int main(void) {
    Dice dice[CALLERS] = {{.state = 1}, {.state = 2}, {.state = 3}, {.state = 4}};
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
        source[i / COLUMNS][i % COLUMNS] = (char)roll(dice, 128);
    engine_init();
    call_repeatedly(dice);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&callers[i], NULL, call_repeatedly, &dice[i]) == 0);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
    cache_release();
    CHECK(cache_held_bytes() == 0);
    puts("threads: done");
    return 0;
}
