/* An executor over pthreadpool. Header-only, so that it calls the host's own copy. */
#ifndef QUOIN_PTHREADPOOL_H
#define QUOIN_PTHREADPOOL_H

#include <pthreadpool.h>

#include "base.h"

static inline void quoin_pthreadpool_parallel_for(void* pool, quoin_task task, void* task_data,
                                                  size_t count) {
  pthreadpool_parallelize_1d((pthreadpool_t)pool, task, task_data, count, 0);
}

/* The executor borrows `pool`. A NULL pool runs on the caller's thread. */
static inline quoin_executor quoin_pthreadpool_executor(pthreadpool_t pool) {
  quoin_executor executor = QUOIN_EXECUTOR_INIT;
  executor.parallel_for = quoin_pthreadpool_parallel_for;
  executor.executor_data = pool;
  executor.width = pthreadpool_get_threads_count(pool);
  return executor;
}

#endif
