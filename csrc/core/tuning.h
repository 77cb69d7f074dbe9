/* The engine's thresholds. Figures are from 2 cores of a Xeon (Ice Lake; 1.25 MiB of L2 for each,
 * 48 MiB of L3) or, where they say so, of an EPYC (Zen 5; 1 MiB and 32 MiB).
 * `python -m benchmarks` shows the effect of a change. */
#ifndef ONNXSPLIT_TUNING_H
#define ONNXSPLIT_TUNING_H

#define KIB 1024
#define MIB (1024 * KIB)
#define MICROSECONDS 1000

enum { CACHE_LINE = 64, PAGE_BYTES = 4 * KIB, HUGE_PAGE_BYTES = 2 * MIB };

/* Tiles. Source and target should share a 32 KiB L1. Tiles of 4 KiB lose 25% on a wide 64 KiB copy.
 * On the EPYC, many narrow streams lose 10% with 64 rows to a tile, and a single pass through the
 * stage loses 10% with 16 KiB. */
enum {
    TILE_BYTES = 16 * KIB,
    /* Pieces of a line or more need only L2. Beyond it, longer runs gain 10 to 40% on the EPYC. */
    WIDE_TILE_BYTES = 256 * KIB,
    /* Each of many wide streams gets so many bytes, or rows, of a tile. On the EPYC, hundreds take
     * up to twice as long if each call copies one row. A few lose 15% on a cold source. */
    MANY_STREAMS = 10,
    BYTES_PER_CALL = 4 * KIB,
    ROWS_PER_CALL = 32,
    AMPLE_TILE_ROWS = 128,
    LARGEST_TILE_BYTES = 64 * KIB,
    STAGED_TILE_BYTES = 8 * KIB,
    NARROW_TILE_ROWS = 64, /* one line of 1-byte items, and the largest block of a shuffle */
    NARROW_PIECE = 32,     /* half a line: wider pieces use lines well in any order */
};

/* Short loops. An exact move takes 0.4 ns, a run 3 ns, a stream 15 ns, a tile 25 ns and the plan
 * of a shuffle 115 ns. Each limit is about where the set-up equals the moves that it serves. */
enum {
    SHORT_INNER_LOOP = 8,
    SHORT_RUN = 2 * NARROW_TILE_ROWS,
    FEWEST_SHUFFLED_ROWS = 8,
    FEWEST_SHUFFLED_ITEMS = 1024, /* on the EPYC, where moves are cheaper, it is even at 1,600 */
    ITEMS_PER_PLAN = 1024,
};

/* Kernels. Costs are in quarter cycles, like those of each Shuffler. */
enum {
    MOVE_COST = 5,
    GRID_COST = 1, /* what a move takes more if its place is read from a table */
    /* From this width, and this many repeats of one item, the C library's memcpy repays its call.
     */
    MEMCPY_WIDTH = 4 * KIB,
    FILL_COUNT = 128,
    /* On Zen 3, glibc's memcpy takes 12 times as long if the target's place in its page is ahead of
     * the source's by less than this. */
    MEMCPY_STALL_BYTES = 32,
    /* The CPU's own prefetcher does not keep up with many streams of stores. */
    PREFETCHED_SLOTS = 8,
    STORE_PREFETCH_BYTES = 128,
};

/* Permutations, all on the EPYC. Tiles of 8 to 64 KiB, and runs of 128 to 1,024 bytes, are within
 * 3% of each other. */
enum {
    PERMUTED_TILE_BYTES = 16 * KIB,
    SOURCE_RUN_BYTES = 512,
    MOST_TILE_OFFSETS = 192, /* on each side: 6 KiB in all */
    SOURCE_PREFERENCE = 2, /* kernels step along the source unless that side is this much shorter */
    BLOCK_PLAN_COST = 2500, /* planning a block takes about 200 ns */
    STEPS_PER_MARGIN = 24,  /* a margin is planned and copied apart, so it must be a small share */
    MOST_WASTEFUL_BLOCKS = 7, /* up to which an odd number is too few to take in pairs */
    /* Of source and target together. Prefetching the next tile loses up to 25% while they stay in
     * L3, and is up to 4 times as fast once they do not, as happens from here on a shared L3. */
    PREFETCHED_FOOTPRINT = 8 * MIB,
};

/* What stays with the nest, which is up to twice as fast on long rows that are in order. */
enum {
    UNTILED_PIECE = 4 * CACHE_LINE,
    FEWEST_JOINT_ROWS = 16,
    SHORTEST_NESTED_RUN = 1 * KIB,        /* the bytes of one part's rows */
    ADJACENT_PART_BYTES = 2 * CACHE_LINE, /* parts that begin closer than this share lines */
};

/* Boxes. Each is planned by itself, so boxes of 128 KiB lose 10% to those of 1 MiB. */
enum {
    SMALLEST_BOX = 1 * MIB,
    BOX_RUN_BYTES = 4 * KIB,
    EVEN_STEPS_PER_THREAD = 8,
    /* Parts that lie closer than this take turns at boxes that fit in L2. */
    INTERLEAVED_PART_BYTES = 512,
    REUSED_BOX_BYTES = 256 * KIB,
    /* A permuted byte takes about this many times as long, so two threads gain from 64 KiB. */
    PERMUTATION_EFFORT = 3,
};

/* A source that is not in the cache, on the EPYC. Memory is so far away that prefetching 2 KiB
 * ahead gains half as much as 8 KiB. Asking for the first tile at once gains 5% more. */
enum {
    PREFETCH_BYTES = 8 * KIB,
    COLD_TILE_BYTES = 8 * KIB,        /* of wide streams; tiles of 256 KiB lose 10% */
    WIDEST_PREFETCHED_ROW = 32 * KIB, /* beyond it, each kernel's own prefetching serves */
    PREFETCH_ALONG_BYTES = 16 * KIB,  /* in all of a tile's rows; gains 10 to 40% on few rows */
    COLD_MEMCPY_WIDTH = 64 * KIB,     /* below it, prefetching gains up to 10% on memcpy */
    ALWAYS_COLD_BYTES = 12 * MIB,
    COLD_EFFORT = 2,
};

/* Threads. */
enum {
    /* With a worker that is spinning, the Xeon gains from 96 KiB. Two EPYC cores may lie far apart,
     * and then lose 10 to 70% below 192 KiB. */
    BYTES_PER_THREAD = 96 * KIB,
    /* Each stream's lines move between the cores: on the EPYC, 607 parts of 192 bytes take 50 to
     * 115 us on two threads and 42 on one. At 2 to 4 KiB each it is even, and at 5 KiB two win. */
    SHARED_BYTES_PER_STREAM = 3 * KIB,
    /* After 10 ms of sleep, waking one gains 24% on 2 MiB on the Xeon, but -17 to 17% on the EPYC.
     */
    WAKE_BYTES = 3 * MIB,
    /* Each share plans its own shuffles, so shares of 32 KiB cost 9% on copies that fit in L2. */
    SHARES_PER_THREAD = 8,
    SMALLEST_SHARE = 128 * KIB,
    /* Shares meet at multiples of these, so that two threads seldom write to one cache line. */
    COLUMN_GRAIN = 4 * CACHE_LINE,
    WIDE_COLUMN_GRAIN = 4 * PAGE_BYTES,
    LARGEST_SHARE = 2 * MIB, /* about 0.15 ms, which bounds the wait for the last worker */
    SPIN_TIME = 200 * MICROSECONDS,
    /* A longer wait means that a worker lost its CPU. Running alone for 32 times as long keeps
     * such stalls to 3% of the time. */
    STALL_TIME = 200 * MICROSECONDS,
    STALL_PENALTY = 32,
    STALL_CREDIT = 160000 * MICROSECONDS, /* forgives 5 ms, or one stall of any length */
    LONGEST_PENALTY = 500000 * MICROSECONDS,
    /* Between jobs, a worker that loses a whole slice holds nobody up, but crowds the caller: by
     * 20% beside two busy processes. */
    TIME_SLICE = 1000 * MICROSECONDS,
    IDLE_STALL_DISCOUNT = 2,
    ALWAYS_SHARED_BYTES = 32 * MIB, /* 64 MB gains up to 45% even beside four busy processes */
    RELEASE_GIL_BYTES = 128 * KIB,  /* 3 us; taking the GIL back from a busy thread takes 5 ms */
};

/* Streaming stores. At 16 MiB they make the copy 13% faster but the copy and one read of its
 * outputs 47% slower; at 48 MiB, 43% and 5% faster. On the EPYC they lose 40% at 16 MiB, and gain
 * up to 30% at 24 MB. */
enum {
    STREAMING_EIGHTHS = 5,          /* of the last-level cache, from which they begin */
    ASSUMED_CACHE_BYTES = 32 * MIB, /* where the system does not say */
    LARGEST_CACHE_SHARE = 64 * MIB, /* a larger cache is shared among many cores */
    STREAM_STRETCH = 2 * KIB,       /* 32 lines, of which the two at the ends may be partial */
    /* A long stretch as four side by side is 6 to 10% faster on the Xeon, and up to 27% slower on
       the EPYC. */
    STREAM_WAYS = 4,
    SHORTEST_STREAM_WAY = 2 * KIB,
    STREAM_PREFETCH_BYTES = 16 * KIB, /* gains 10 to 60% on the EPYC; 4 KiB gains half as much */
};

/* Outputs. NumPy keeps 7 freed buffers of each size below 1 KiB. Beyond that it calls malloc, and
 * the cache is faster: 641 parts of 768 bytes take 114 us, not 130. */
enum {
    RECYCLE_BYTES = 1 * KIB,
    RECYCLE_COUNT = 8,
    /* 100,000 small idle blocks fragment the heap, and later calls take three times as long. */
    MOST_RECYCLED_COUNT = 4096,
    HUGE_BLOCK_BYTES = 4 * MIB, /* where NumPy, too, asks for huge pages */
    UNCHECKED_BYTES = 16 * MIB, /* below it, a result is not held against the memory limit */
};

/* Idle buffers are freed after 5 to 6 seconds. A caller that comes back less often than that spends
 * under 5% of its time on page faults, even for a full cache. */
enum {
    SWEEP_MILLISECONDS = 1000,
    IDLE_SWEEPS = 5,
    UNSWEPT_BYTES = 1 * MIB, /* so little is not worth a thread */
};

#endif
