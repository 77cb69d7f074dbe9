/* The worker threads. They start when first needed and never call Python. */
#ifndef ONNXSPLIT_POOL_H
#define ONNXSPLIT_POOL_H

#include <stddef.h>

enum { MAX_THREADS = 256, THREADS_FROM_CPUS = 0 };

typedef void ShareFunction(const void *context, size_t share);

void pool_init(void);

/* The most threads that a call uses, the caller included. Safe to change while calls run. */
void pool_set_thread_count(int count);
int pool_thread_count(void);

/* How many threads are worth using now for a copy of `bytes`. Pass the answer to pool_run. */
int pool_threads_for(size_t bytes);

/* Runs every share once and returns when all are done. The caller takes part, and runs them all
 * if another call has the pool or no worker turns up. */
void pool_run(ShareFunction *function, const void *context, size_t share_count, int threads);

#endif
