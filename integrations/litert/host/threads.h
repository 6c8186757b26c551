// The threads of apps that bring none. LiteRT tells a delegate how many to use, but lends no pool.
#ifndef QUOIN_LITERT_HOST_THREADS_H
#define QUOIN_LITERT_HOST_THREADS_H

#include <quoin/base.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace quoin_litert {

// For one caller at a time, which takes tasks too and so never waits for a thread to wake.
class Threads {
 public:
  Threads() = default;
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  // Starts any threads that this width lacks. They spin between jobs, for a while or until `rest`.
  quoin_executor executor(size_t width);
  // Frees the cores for LiteRT's own threads.
  void rest() { resting_ = true; }

 private:
  void run(quoin_task task, void* data, size_t count);
  bool run_one_task();
  void work();

  quoin_task task_ = nullptr;
  void* data_ = nullptr;
  std::atomic<size_t> unclaimed_{0};
  std::atomic<size_t> unfinished_{0};
  std::atomic<bool> resting_{true};
  std::atomic<size_t> sleepers_{0};

  std::mutex mutex_;
  std::condition_variable wake_;
  size_t wakings_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace quoin_litert
#endif
