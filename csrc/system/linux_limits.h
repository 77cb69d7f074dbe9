/* Limits that Linux states in files. Elsewhere the files are missing, and nothing is limited. */
#ifndef ONNXSPLIT_LINUX_LIMITS_H
#define ONNXSPLIT_LINUX_LIMITS_H

#include <stdint.h>

typedef struct {
    /* UINT64_MAX where there is no limit. cgroup v2 limits swap, and v1 its sum with memory. */
    uint64_t cpus, memory_bytes, swap_bytes, combined_bytes;
    uint64_t cache_bytes;
} LinuxLimits;

/* `root` is the folder that holds proc and sys: "" on a real system. */
LinuxLimits read_linux_limits(const char *root);

/* The memory and swap that the limits leave, on a machine that has this much swap. */
uint64_t memory_with_swap(const LinuxLimits *limits, uint64_t installed_swap);

#endif
