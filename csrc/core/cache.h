/* An allocator that keeps freed output buffers, so that repeated calls take no page faults.
 * Buffers that stay idle for some seconds go back to the system.
 * All but small buffers are aligned to a cache line. Any thread may call any function. */
#ifndef ONNXSPLIT_CACHE_H
#define ONNXSPLIT_CACHE_H

#include <stddef.h>

void cache_init(void);

void *cache_allocate(size_t size);
void *cache_reallocate(void *data, size_t size);
void cache_free(void *data);

/* Gives every idle buffer back to the system. */
void cache_release(void);

size_t cache_held_bytes(void);

/* 1 GiB, or an eighth of the memory that the process may use if that is less. */
size_t cache_limit(void);

#endif
