/* Plugs the buffer cache into NumPy as a NEP 49 handler, so that outputs own their data. */
#ifndef ONNXSPLIT_ALLOCATOR_H
#define ONNXSPLIT_ALLOCATOR_H

#include "python/api.h"

bool allocator_init(void);

/* Makes the arrays that this thread creates next come from the cache, not zeroed, unless the user
 * has installed an allocator. Raises MemoryError if `bytes` cannot fit in the process. Run no
 * Python code before end_recycling, which must follow if `*began` is set. */
bool begin_recycling(size_t bytes, bool *began);

/* Keeps a pending exception. */
bool end_recycling(void);

#endif
