#include "core/pool.h"

#include <stdatomic.h>

#include "core/tuning.h"
#include "kernels/compiler.h"
#include "system/system.h"

/* The gate admits workers to a job. It packs, from the low bits: how many are inside, how many
 * threads the job wants (0 once it is closed), and the job's serial number. */
enum { GATE_FIELD_BITS = 16, GATE_FIELD_MASK = (1 << GATE_FIELD_BITS) - 1 };

static int gate_inside(uint64_t gate) {
    return (int)(gate & GATE_FIELD_MASK);
}

static int gate_threads(uint64_t gate) {
    return (int)(gate >> GATE_FIELD_BITS & GATE_FIELD_MASK);
}

static uint64_t gate_serial(uint64_t gate) {
    return gate >> 2 * GATE_FIELD_BITS;
}

/* Each thread has its own run of shares, so that repeated calls find their data in its cache. */
typedef struct {
    _Alignas(CACHE_LINE) atomic_size_t next_share;
    size_t end_share;
    atomic_bool asleep;
    Event *alarm;
    ThreadStart start;
} Worker;

static Worker workers[MAX_THREADS]; /* the caller is worker 0 */

static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t gate;
    ShareFunction *function;
    const void *context;
} job;

/* These guide decisions and publish nothing, so relaxed order is enough for them. */
static struct {
    _Alignas(CACHE_LINE) atomic_int chosen_threads;
    atomic_int cpu_count, caller_cpu;
    atomic_size_t burst_bytes;
    _Atomic int64_t last_job_end, solo_until;
} hints;

static atomic_bool taken;
static int started = 1; /* guarded by `taken` */

#define RELAXED_LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define RELAXED_STORE(variable, value)                                                             \
    atomic_store_explicit(&(variable), (value), memory_order_relaxed)

static void wake(int index) {
    Worker *worker = &workers[index];
    /* Sequentially consistent, like the gate: the worker sees the job, or we see it asleep. */
    if (atomic_load(&worker->asleep) && atomic_exchange(&worker->asleep, false))
        system_set_event(worker->alarm);
}

static void run_shares(int index, int threads) {
    /* Workers wake each other as a tree, so that the caller pays for one system call. */
    for (int child = index ? 2 * index : 1; child <= 2 * index + 1 && child < threads; child++)
        wake(child);
    for (int turn = 0; turn < threads; turn++) {
        Worker *owner = &workers[(index + turn) % threads];
        /* Relaxed: the counter only hands out numbers; the gate orders the data. */
        while (RELAXED_LOAD(owner->next_share) < owner->end_share) {
            size_t share = atomic_fetch_add_explicit(&owner->next_share, 1, memory_order_relaxed);
            if (share < owner->end_share)
                job.function(job.context, share);
        }
    }
}

static bool is_invitation(uint64_t gate, int index, uint64_t last_serial) {
    return index < gate_threads(gate) && gate_serial(gate) != last_serial;
}

/* A worker that keeps losing its CPU costs more than it gives: leave it out a while. Calm time
 * builds up credit, since even an idle machine stalls now and then. */
static void charge_for_stall(int64_t waited, int64_t now) {
    int64_t until = RELAXED_LOAD(hints.solo_until);
    bool was_calm = until < now - STALL_CREDIT;
    until = (was_calm ? now - STALL_CREDIT : until) + waited * STALL_PENALTY;
    int64_t latest = was_calm ? now : now + LONGEST_PENALTY;
    RELAXED_STORE(hints.solo_until, until < latest ? until : latest);
}

/* The caller may be waiting for this very CPU. Returns the time afterwards. */
static int64_t give_way(void) {
    int64_t before = system_nanoseconds();
    system_yield();
    int64_t now = system_nanoseconds();
    if (now - before > TIME_SLICE)
        charge_for_stall((now - before) / IDLE_STALL_DISCOUNT, now);
    return now;
}

/* Linux may start or wake a worker on the caller's CPU, and leave it there for 100 ms. */
static void leave_callers_cpu(void) {
    system_leave_cpu(RELAXED_LOAD(hints.caller_cpu));
}

static uint64_t await_job(int index, uint64_t last_serial) {
    Worker *self = &workers[index];
    for (;;) {
        int64_t deadline = system_nanoseconds() + SPIN_TIME;
        do {
            for (int spin = 0; spin < 64; spin++) {
                uint64_t gate = RELAXED_LOAD(job.gate);
                if (is_invitation(gate, index, last_serial))
                    return gate;
                cpu_relax();
            }
        } while (give_way() < deadline);
        atomic_store(&self->asleep, true);
        if (!is_invitation(atomic_load(&job.gate), index, last_serial) ||
            !atomic_exchange(&self->asleep, false))
            system_wait_for_event(self->alarm);
        leave_callers_cpu();
    }
}

static void run_worker(void *argument) {
    int index = (int)((Worker *)argument - workers);
    leave_callers_cpu();
    for (uint64_t last_serial = UINT64_MAX;;) {
        uint64_t gate = await_job(index, last_serial);
        /* Acquire pairs with the opening of the gate. A worker that is late never gets in. */
        if (!atomic_compare_exchange_strong_explicit(&job.gate, &gate, gate + 1,
                                                     memory_order_acquire, memory_order_relaxed))
            continue;
        last_serial = gate_serial(gate);
        run_shares(index, gate_threads(gate));
        /* Release hands what this worker wrote to the caller. */
        atomic_fetch_sub_explicit(&job.gate, 1, memory_order_release);
    }
}

/* Returns how many of `threads` exist. */
static int start_workers(int threads) {
    for (; started < threads; started++) {
        Worker *worker = &workers[started];
        if (!worker->alarm)
            worker->alarm = system_new_event();
        worker->start = (ThreadStart){run_worker, worker};
        atomic_store(&worker->asleep, false);
        if (!worker->alarm || !system_start_thread(&worker->start))
            return started;
    }
    return threads;
}

/* Closes the gate and waits for those inside, each of which has at most one share left. */
static void finish_job(int64_t start_time) {
    atomic_fetch_and(&job.gate, ~((uint64_t)GATE_FIELD_MASK << GATE_FIELD_BITS));
    int64_t closed = system_nanoseconds(), now = closed;
    while (gate_inside(atomic_load_explicit(&job.gate, memory_order_acquire))) {
        cpu_relax();
        now = system_nanoseconds();
        if (now - closed > STALL_TIME / 4)
            system_yield();
    }
    if (now - closed > STALL_TIME && now - closed > closed - start_time)
        charge_for_stall(now - closed, now);
}

void pool_run(ShareFunction *function, const void *context, size_t share_count, int threads) {
    if (threads > 1 && !atomic_exchange_explicit(&taken, true, memory_order_acquire)) {
        RELAXED_STORE(hints.caller_cpu, system_current_cpu());
        threads = start_workers(threads);
        job.function = function;
        job.context = context;
        for (int i = 0; i < threads; i++) {
            RELAXED_STORE(workers[i].next_share, share_count * (size_t)i / (size_t)threads);
            workers[i].end_share = share_count * (size_t)(i + 1) / (size_t)threads;
        }
        uint64_t serial = gate_serial(RELAXED_LOAD(job.gate)) + 1;
        atomic_store(&job.gate, (serial << GATE_FIELD_BITS | (uint64_t)threads) << GATE_FIELD_BITS);
        int64_t start_time = system_nanoseconds();
        run_shares(0, threads);
        finish_job(start_time);
        atomic_store_explicit(&taken, false, memory_order_release);
    } else {
        for (size_t share = 0; share < share_count; share++)
            function(context, share);
    }
    RELAXED_STORE(hints.last_job_end, system_nanoseconds());
}

void pool_set_thread_count(int count) {
    RELAXED_STORE(hints.chosen_threads, count < MAX_THREADS ? count : MAX_THREADS);
}

int pool_thread_count(void) {
    int chosen = RELAXED_LOAD(hints.chosen_threads);
    if (chosen != THREADS_FROM_CPUS)
        return chosen;
    int cpus = system_cpu_count();
    cpus = cpus < MAX_THREADS ? cpus : MAX_THREADS;
    RELAXED_STORE(hints.cpu_count, cpus);
    return cpus;
}

int pool_threads_for(size_t bytes) {
    int64_t now = system_nanoseconds();
    bool asleep = RELAXED_LOAD(workers[1].asleep);
    /* Waking a worker pays only for a large copy, or for a burst of calls that adds up to one. */
    bool in_a_burst = now - RELAXED_LOAD(hints.last_job_end) < SPIN_TIME;
    size_t burst_bytes = bytes + (in_a_burst && asleep ? RELAXED_LOAD(hints.burst_bytes) : 0);
    RELAXED_STORE(hints.burst_bytes, burst_bytes < WAKE_BYTES ? burst_bytes : 0);
    bool is_busy = now < RELAXED_LOAD(hints.solo_until) && bytes < ALWAYS_SHARED_BYTES;
    if (is_busy || (asleep && burst_bytes < WAKE_BYTES))
        return 1;
    /* Affinity can change, but asking is a system call: ask only when one is due anyway. */
    bool ask = asleep || RELAXED_LOAD(hints.chosen_threads) != THREADS_FROM_CPUS;
    size_t threads = (size_t)(ask ? pool_thread_count() : RELAXED_LOAD(hints.cpu_count));
    size_t useful = bytes / BYTES_PER_THREAD;
    threads = threads < useful ? threads : useful;
    return threads ? (int)threads : 1;
}

/* Only the forking thread lives on. An event may have been locked, so each is abandoned. */
static void forget_workers(void) {
    for (int i = 1; i <= started && i < MAX_THREADS; i++) /* one more may have been starting */
        workers[i].alarm = NULL;
    started = 1;
    atomic_store(&workers[1].asleep, true);
    atomic_store(&job.gate, 0);
    atomic_store(&hints.solo_until, 0);
    atomic_store(&taken, false);
}

void pool_init(void) {
    forget_workers();
    system_on_fork(NULL, NULL, forget_workers);
}
