// The part of pthreadpool's interface that the tests call, on standard threads.
#include <pthreadpool.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

struct pthreadpool {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::thread> helpers;
  pthreadpool_task_1d_t task = nullptr;
  void* task_data = nullptr;
  size_t unclaimed = 0;
  size_t unfinished = 0;
  bool closing = false;

  void work(std::unique_lock<std::mutex>& lock) {
    while (unclaimed != 0) {
      const size_t index = --unclaimed;
      lock.unlock();
      task(task_data, index);
      lock.lock();
      if (--unfinished == 0) changed.notify_all();
    }
  }
};

pthreadpool_t pthreadpool_create(size_t threads_count) {
  auto* pool = new pthreadpool;
  for (size_t i = 1; i < threads_count; ++i) {
    pool->helpers.emplace_back([pool] {
      std::unique_lock<std::mutex> lock(pool->mutex);
      while (!pool->closing) {
        pool->work(lock);
        pool->changed.wait(lock, [pool] { return pool->closing || pool->unclaimed != 0; });
      }
    });
  }
  return pool;
}

size_t pthreadpool_get_threads_count(pthreadpool_t threadpool) {
  return threadpool != nullptr ? threadpool->helpers.size() + 1 : 1;
}

void pthreadpool_parallelize_1d(pthreadpool_t threadpool, pthreadpool_task_1d_t function,
                                void* context, size_t range, uint32_t /*flags*/) {
  pthreadpool alone;
  pthreadpool& pool = threadpool != nullptr ? *threadpool : alone;
  std::unique_lock<std::mutex> lock(pool.mutex);
  pool.task = function;
  pool.task_data = context;
  pool.unclaimed = pool.unfinished = range;
  pool.changed.notify_all();
  pool.work(lock);
  pool.changed.wait(lock, [&] { return pool.unfinished == 0; });
}

void pthreadpool_destroy(pthreadpool_t threadpool) {
  if (threadpool == nullptr) return;
  {
    const std::lock_guard<std::mutex> lock(threadpool->mutex);
    threadpool->closing = true;
  }
  threadpool->changed.notify_all();
  for (std::thread& helper : threadpool->helpers) helper.join();
  delete threadpool;
}
