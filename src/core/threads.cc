#include "core/threads.h"

#include <algorithm>
#include <atomic>

#include "config/tuning.h"

namespace quoin {

size_t useful_threads(size_t max_threads, double cycles) {
  const auto affordable =
      static_cast<size_t>(std::min<double>(cycles / tuning::kCyclesPerThread, kMostThreads));
  return std::clamp<size_t>(affordable, 1, max_threads);
}

void Threads::run(size_t items, const void* body, void (*call)(const void*, size_t, size_t)) const {
  const size_t workers = std::min(count_, items);
  if (workers <= 1) {
    for (size_t item = 0; item < items; ++item) call(body, item, 0);
    return;
  }

  // Each worker has its own stretch of items, so that it meets the same data on every run and
  // finds it in its own cache. One that finishes early helps the others.
  constexpr size_t kMostStretches = 16;
  struct alignas(64) Stretch {
    std::atomic<size_t> next;
    size_t end;
  };
  struct Job {
    Stretch stretches[kMostStretches];
    size_t count;
    const void* body;
    void (*call)(const void*, size_t, size_t);
  } job;
  job.count = std::min(workers, kMostStretches);
  job.body = body;
  job.call = call;
  for (size_t i = 0, begin = 0; i < job.count; ++i) {
    job.stretches[i].next.store(begin, std::memory_order_relaxed);
    begin += (items - begin) / (job.count - i);
    job.stretches[i].end = begin;
  }
  const quoin_task work = [](void* erased, size_t worker) {
    Job& shared = *static_cast<Job*>(erased);
    for (size_t i = 0; i < shared.count; ++i) {
      Stretch& stretch = shared.stretches[(worker + i) % shared.count];
      for (size_t item = 0;
           (item = stretch.next.fetch_add(1, std::memory_order_relaxed)) < stretch.end;) {
        shared.call(shared.body, item, worker);
      }
    }
  };
  executor_.parallel_for(executor_.executor_data, work, &job, workers);
}

}  // namespace quoin
