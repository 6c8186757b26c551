// Sharing work among the host's threads.
#pragma once

#include <quoin/base.h>

#include <cstddef>

namespace quoin {

constexpr size_t kMostThreads = 256;

// How many of `max_threads` a job of about this many cycles on one core keeps busy for long enough
// to pay for waking them.
size_t useful_threads(size_t max_threads, double cycles);

class Threads {
 public:
  Threads(const quoin_executor& executor, size_t count) : executor_(executor), count_(count) {}

  size_t count() const { return count_; }

  // Calls body(item, worker) for each item below `items`. Calls that overlap in time have
  // different workers, all below count(), so a worker can own a slice of the workspace.
  template <class Body>
  void for_each(size_t items, const Body& body) const {
    run(items, &body, [](const void* erased, size_t item, size_t worker) {
      (*static_cast<const Body*>(erased))(item, worker);
    });
  }

 private:
  void run(size_t items, const void* body, void (*call)(const void*, size_t, size_t)) const;

  const quoin_executor& executor_;
  size_t count_;
};

}  // namespace quoin
