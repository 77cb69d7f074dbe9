#define _GNU_SOURCE
#include "system/system.h"

#ifndef _WIN32

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <malloc.h>
#include <sys/sysinfo.h>
#endif
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include "system/linux_limits.h"

static LinuxLimits limits;
static uint64_t swap_bytes;

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

void system_init(void) {
    limits = read_linux_limits("");
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    limits.memory_bytes = smaller(limits.memory_bytes, installed);
#ifdef __linux__
    struct sysinfo info;
    if (sysinfo(&info) == 0)
        swap_bytes = (uint64_t)info.totalswap * info.mem_unit;
#else
    swap_bytes = UINT64_MAX / 2; /* swap grows on demand */
#endif
#ifdef __APPLE__
    size_t size = sizeof limits.cache_bytes;
    sysctlbyname("hw.l3cachesize", &limits.cache_bytes, &size, NULL, 0);
#endif
}

int system_cpu_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (int)smaller((uint64_t)CPU_COUNT(&allowed), limits.cpus);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online < 1 ? 1 : (int)smaller((uint64_t)online, limits.cpus);
}

MemoryLimit system_memory_limit(void) {
    uint64_t cap = UINT64_MAX;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        cap = smaller(cap, (uint64_t)limit.rlim_cur);
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        cap = smaller(cap, (uint64_t)limit.rlim_cur);
    return (MemoryLimit){smaller(cap, limits.memory_bytes),
                         smaller(cap, memory_with_swap(&limits, swap_bytes))};
}

uint64_t system_cache_bytes(void) {
    return limits.cache_bytes;
}

int64_t system_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void system_yield(void) {
    sched_yield();
}

void system_sleep(int milliseconds) {
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    nanosleep(&time, NULL);
}

int system_current_cpu(void) {
#ifdef __linux__
    return sched_getcpu();
#else
    return NO_CPU;
#endif
}

void system_leave_cpu(int cpu) {
#ifdef __linux__
    cpu_set_t allowed;
    if (cpu == NO_CPU || cpu != sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
#else
    (void)cpu;
#endif
}

static void *run_thread(void *argument) {
    const ThreadStart *start = argument;
    start->run(start->argument);
    return NULL;
}

bool system_start_thread(ThreadStart *start) {
    /* A thread inherits the signal mask. Faults stay open so that faulthandler can report them. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_thread, start) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

struct Event {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_set;
};

Event *system_new_event(void) {
    Event *event = malloc(sizeof *event);
    if (event)
        *event = (Event){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
    return event;
}

void system_set_event(Event *event) {
    pthread_mutex_lock(&event->mutex);
    event->is_set = true;
    pthread_mutex_unlock(&event->mutex);
    pthread_cond_signal(&event->changed);
}

void system_wait_for_event(Event *event) {
    pthread_mutex_lock(&event->mutex);
    while (!event->is_set)
        pthread_cond_wait(&event->changed, &event->mutex);
    event->is_set = false;
    pthread_mutex_unlock(&event->mutex);
}

void system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

void system_prefer_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#else
    (void)start, (void)size;
#endif
}

void system_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

#endif
