#include "core/cache.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/tuning.h"
#include "kernels/compiler.h"
#include "system/system.h"

/* Capacities are whole cache lines, in eight steps per doubling. A request takes an idle block up
 * to four steps larger, so a block is never much more than 1.5 times its contents. */
enum { STEPS = 8, LARGER_CLASSES = 4, CLASS_COUNT = STEPS * (8 * sizeof(size_t) - 9) };
enum { MOST_HELD = 1024 * MIB, MEMORY_FRACTION = 8, STAGGER_BYTES = 64 * KIB };

/* An idle block is in two rings, newest first: that of its class, and that of all blocks. */
typedef struct Link {
    struct Link *previous, *next;
} Link;

/* Stands just before the data. */
typedef struct {
    Link in_class, in_age;
    void *allocation;
    size_t footprint, size;
    unsigned size_class, idle_since; /* the latter counts sweeps */
} Block;
_Static_assert(sizeof(Block) <= CACHE_LINE, "a block's header fits in one line");

static Link classes[CLASS_COUNT], ages;
static size_t held;
static unsigned sweeps;
static bool has_sweeper;
static atomic_size_t limit;

/* Guards all of the above but `limit`, and is never held over a system call. */
static atomic_flag locked = ATOMIC_FLAG_INIT;

static void lock(void) {
    while (atomic_flag_test_and_set_explicit(&locked, memory_order_acquire))
        system_yield();
}

static void unlock(void) {
    atomic_flag_clear_explicit(&locked, memory_order_release);
}

static void link_first(Link *ring, Link *link) {
    *link = (Link){ring, ring->next};
    ring->next->previous = link;
    ring->next = link;
}

static void cut_out(Link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

static Block *withdraw(Block *block) {
    cut_out(&block->in_class);
    cut_out(&block->in_age);
    held -= block->footprint;
    return block;
}

static size_t class_capacity(size_t size_class) {
    size_t doublings = size_class < STEPS ? 0 : size_class / STEPS - 1;
    return (size_class - doublings * STEPS) * CACHE_LINE << doublings;
}

static size_t class_for(size_t size) {
    size_t lines = size ? (size - 1) / CACHE_LINE : 0;
    size_t doublings = 0;
    for (; lines >= (size_t)2 * STEPS; lines >>= 1)
        doublings++;
    return doublings * STEPS + lines + 1;
}

static void *data_of(Block *block) {
    return (char *)block + CACHE_LINE;
}

static Block *block_of(void *data) {
    return (Block *)((char *)data - CACHE_LINE);
}

static Block *withdraw_oldest(size_t most, unsigned least_sweeps) {
    if (held <= most)
        return NULL;
    Block *oldest = (Block *)((char *)ages.previous - offsetof(Block, in_age));
    if (sweeps - oldest->idle_since < least_sweeps)
        return NULL;
    withdraw(oldest);
    assert(ages.previous != &oldest->in_age);
    return oldest;
}

/* Frees the oldest blocks while more than `most` bytes are held, if they have been idle for
 * `least_sweeps`. Returns the bytes freed. */
static size_t evict(size_t most, unsigned least_sweeps) {
    for (size_t freed = 0;;) {
        lock();
        Block *oldest = withdraw_oldest(most, least_sweeps);
        unlock();
        if (!oldest)
            return freed;
        freed += oldest->footprint;
        free(oldest->allocation);
    }
}

/* A thread that lives while the cache holds anything, since no further call may come. Marking each
 * freed block as the kernel's to take would cost steady use a system call for every output. */
static void sweep(void *unused) {
    (void)unused;
    size_t untrimmed = 0;
    for (bool goes_on = true; goes_on;) {
        system_sleep(SWEEP_MILLISECONDS);
        untrimmed += evict(0, IDLE_SWEEPS);
        if (untrimmed > UNSWEPT_BYTES) {
            system_trim_heap();
            untrimmed = 0;
        }
        lock();
        sweeps++;
        goes_on = has_sweeper = held > 0;
        unlock();
    }
}

static void start_sweeper(void) {
    static ThreadStart start = {sweep, NULL};
    if (system_start_thread(&start))
        return;
    lock();
    has_sweeper = false;
    unlock();
    evict(UNSWEPT_BYTES, 0); /* nothing would free it later */
}

static Block *take_idle(size_t size_class) {
    Block *block = NULL;
    lock();
    size_t largest = size_class + (size_class < STEPS ? 0 : LARGER_CLASSES);
    for (size_t i = size_class; !block && i <= largest; i++)
        if (classes[i].next != &classes[i])
            block = withdraw((Block *)classes[i].next);
    unlock();
    return block;
}

/* Large allocations all start at the same place in a page, so outputs that are written side by
 * side would fight over one cache set. Each new one starts a few lines further in. */
static size_t next_stagger(void) {
    static atomic_size_t blocks_made;
    size_t serial = atomic_fetch_add_explicit(&blocks_made, 1, memory_order_relaxed);
    return serial * 5 * CACHE_LINE % PAGE_BYTES;
}

static Block *new_block(size_t size, size_t size_class) {
    size_t capacity = class_capacity(size_class);
    size_t alignment = size >= HUGE_BLOCK_BYTES ? HUGE_PAGE_BYTES
                       : size >= RECYCLE_BYTES  ? CACHE_LINE
                                                : 1;
    size_t stagger = size >= STAGGER_BYTES ? next_stagger() : 0;
    size_t footprint = alignment - 1 + stagger + CACHE_LINE + capacity;
    char *allocation = malloc(footprint);
    if (!allocation)
        return NULL;
    char *start = allocation + ((0 - (uintptr_t)allocation) & (alignment - 1));
    if (alignment == HUGE_PAGE_BYTES) {
        system_prefer_huge_pages(start, (size + stagger + CACHE_LINE) / alignment * alignment);
        cache_limit(); /* the process may have been given a new limit */
    }
    Block *block = (Block *)(start + stagger);
    *block = (Block){
        .allocation = allocation, .footprint = footprint, .size_class = (unsigned)size_class};
    return block;
}

void *cache_allocate(size_t size) {
    if (size > class_capacity(CLASS_COUNT - 1 - LARGER_CLASSES))
        return NULL;
    size_t size_class = class_for(size);
    Block *block = take_idle(size_class);
    if (!block)
        block = new_block(size, size_class);
    if (!block) {
        cache_release();
        block = new_block(size, size_class);
    }
    if (!block)
        return NULL;
    block->size = size;
    /* Tells AddressSanitizer where the array ends, since the block goes on. */
    MARK_UNUSABLE(data_of(block), class_capacity(block->size_class));
    MARK_USABLE(data_of(block), size);
    return data_of(block);
}

void cache_free(void *data) {
    if (!data)
        return;
    Block *block = block_of(data);
    size_t most = atomic_load_explicit(&limit, memory_order_relaxed);
    if (block->footprint > most) {
        free(block->allocation);
        return;
    }
    MARK_UNUSABLE(data, class_capacity(block->size_class));
    lock();
    link_first(&classes[block->size_class], &block->in_class);
    link_first(&ages, &block->in_age);
    held += block->footprint;
    block->idle_since = sweeps;
    bool too_full = held > most, needs_sweeper = held > UNSWEPT_BYTES && !has_sweeper;
    has_sweeper |= needs_sweeper;
    unlock();
    if (too_full)
        evict(most, 0);
    if (needs_sweeper)
        start_sweeper();
}

void *cache_reallocate(void *data, size_t size) {
    void *moved = cache_allocate(size);
    if (moved && data) {
        size_t old_size = block_of(data)->size;
        memcpy(moved, data, size < old_size ? size : old_size);
        cache_free(data);
    }
    return moved;
}

void cache_release(void) {
    evict(0, 0);
    system_trim_heap();
}

size_t cache_held_bytes(void) {
    lock();
    size_t bytes = held;
    unlock();
    return bytes;
}

size_t cache_limit(void) {
    uint64_t share = system_memory_limit().resident / MEMORY_FRACTION;
    size_t most = share < MOST_HELD ? (size_t)share : MOST_HELD;
    atomic_store_explicit(&limit, most, memory_order_relaxed);
    return most;
}

/* A forked child has no sweeper, and would have to copy each idle page before it wrote there. */
static void empty_in_child(void) {
    bool holds_much = held > UNSWEPT_BYTES;
    has_sweeper = false;
    unlock();
    if (holds_much)
        cache_release();
}

void cache_init(void) {
    for (size_t i = 0; i < CLASS_COUNT; i++)
        classes[i] = (Link){&classes[i], &classes[i]};
    ages = (Link){&ages, &ages};
    cache_limit();
    system_on_fork(lock, unlock, empty_in_child);
}
