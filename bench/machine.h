// The level and the threads that a benchmark runs on.
#ifndef QUOIN_BENCH_MACHINE_H
#define QUOIN_BENCH_MACHINE_H

#include <pthreadpool.h>
#include <quoin/quoin.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace bench {

constexpr uint32_t kMaxThreads = 1024;

class Machine {
 public:
  // An empty `level` stands for the best. Throws if the CPU cannot run it.
  Machine(const std::string& level, size_t threads);

  const char* level() const { return context_.max_level; }
  size_t threads() const { return executor_.width; }
  const quoin_context* context() const { return &context_; }
  // Both are null for one thread.
  pthreadpool_t pool() const { return pool_.get(); }
  const quoin_executor* executor() const { return pool_ ? &executor_ : nullptr; }

  // Sends the pool's workers to sleep, so that they do not spin on another pool's cores.
  void rest() const;

 private:
  std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)> pool_;
  quoin_executor executor_;
  quoin_context context_ = QUOIN_CONTEXT_INIT;
};

}  // namespace bench

#endif
