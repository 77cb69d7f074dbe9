#include "system/system.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <process.h>
#include <stdlib.h>
#include <windows.h>

static uint64_t cache_bytes;
static int64_t ticks_per_second;

static uint64_t read_largest_cache(void) {
    DWORD size = 0;
    GetLogicalProcessorInformation(NULL, &size);
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION *entries = malloc(size);
    uint64_t largest = 0;
    if (entries && GetLogicalProcessorInformation(entries, &size))
        for (size_t i = 0; i < size / sizeof *entries; i++)
            if (entries[i].Relationship == RelationCache && entries[i].Cache.Size > largest)
                largest = entries[i].Cache.Size;
    free(entries);
    return largest;
}

void system_init(void) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    ticks_per_second = frequency.QuadPart;
    cache_bytes = read_largest_cache();
}

int system_cpu_count(void) {
    DWORD_PTR allowed = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    int count = 0;
    for (; allowed; allowed &= allowed - 1)
        count++;
    /* The mask is empty when the process spans several processor groups. */
    return count ? count : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

MemoryLimit system_memory_limit(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    /* Windows does not overcommit, so an allocation that is too large fails by itself. */
    return (MemoryLimit){status.ullTotalPhys, UINT64_MAX};
}

uint64_t system_cache_bytes(void) {
    return cache_bytes;
}

int64_t system_nanoseconds(void) {
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    return now.QuadPart / ticks_per_second * 1000000000 +
           now.QuadPart % ticks_per_second * 1000000000 / ticks_per_second;
}

int system_current_cpu(void) {
    return NO_CPU;
}

void system_leave_cpu(int cpu) {
    (void)cpu;
}

void system_yield(void) {
    SwitchToThread();
}

void system_sleep(int milliseconds) {
    Sleep((DWORD)milliseconds);
}

static unsigned __stdcall run_thread(void *argument) {
    const ThreadStart *start = argument;
    start->run(start->argument);
    return 0;
}

bool system_start_thread(ThreadStart *start) {
    HANDLE thread = (HANDLE)_beginthreadex(NULL, 0, run_thread, start, 0, NULL);
    if (thread)
        CloseHandle(thread);
    return thread != NULL;
}

Event *system_new_event(void) {
    return (Event *)CreateEventW(NULL, FALSE, FALSE, NULL);
}

void system_set_event(Event *event) {
    SetEvent((HANDLE)event);
}

void system_wait_for_event(Event *event) {
    WaitForSingleObject((HANDLE)event, INFINITE);
}

void system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child; /* Windows has no fork */
}

void system_prefer_huge_pages(void *start, size_t size) {
    (void)start, (void)size; /* large pages need a privilege that users lack */
}

void system_trim_heap(void) {
    _heapmin();
}

#endif
