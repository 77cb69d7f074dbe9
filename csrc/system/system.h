/* All that differs between operating systems. posix.c and windows.c each implement it. */
#ifndef ONNXSPLIT_SYSTEM_H
#define ONNXSPLIT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads the limits that take file access to learn. Call it once, before the rest. */
void system_init(void);

/* The CPUs that the calling thread may use now, within the container's quota. */
int system_cpu_count(void);

/* The memory that the process may use now, without and with swap. */
typedef struct {
    uint64_t resident, with_swap;
} MemoryLimit;
MemoryLimit system_memory_limit(void);

/* The size of the last-level cache, or 0 if the system does not say. */
uint64_t system_cache_bytes(void);

int64_t system_nanoseconds(void);

void system_yield(void);
void system_sleep(int milliseconds);

/* Where the system says which CPU a thread is on, a thread can move off a given one. Its affinity
 * stays as it was. */
enum { NO_CPU = -1 };
int system_current_cpu(void);
void system_leave_cpu(int cpu);

typedef struct {
    void (*run)(void *argument);
    void *argument;
} ThreadStart;

/* Starts a detached thread that takes no signals. `start` must outlive it. */
bool system_start_thread(ThreadStart *start);

/* One thread sleeps on an event until another sets it. A set event ends one sleep. */
typedef struct Event Event;
Event *system_new_event(void);
void system_set_event(Event *event);
void system_wait_for_event(Event *event);

/* Any of the three may be NULL. */
void system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

void system_prefer_huge_pages(void *start, size_t size);

/* Hands back to the system what `free` has kept. */
void system_trim_heap(void);

#endif
