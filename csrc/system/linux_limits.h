/* Limits that Linux states in files. Elsewhere the files are missing, and nothing is limited. */
#ifndef ONNXSPLIT_LINUX_LIMITS_H
#define ONNXSPLIT_LINUX_LIMITS_H

#include <stdint.h>

typedef struct {
    uint64_t cpus, memory_bytes; /* UINT64_MAX where there is no limit */
    uint64_t cache_bytes;
} LinuxLimits;

/* `root` is the folder that holds proc and sys: "" on a real system. */
LinuxLimits read_linux_limits(const char *root);

#endif
