#include "threads.h"

#include <chrono>

namespace quoin_litert {
namespace {

// Longer than most steps that run on one thread, and than the gap between runs in a loop.
constexpr std::chrono::milliseconds kLongestSpin{1};

// Now and then it offers the core to the thread that is being waited for.
void relax(unsigned spins) {
  if (spins % 256 == 0) std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace

Threads::~Threads() {
  rest();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

quoin_executor Threads::executor(size_t width) {
  while (workers_.size() + 1 < width) workers_.emplace_back([this] { work(); });
  const auto parallel_for = [](void* self, quoin_task task, void* data, size_t count) {
    static_cast<Threads*>(self)->run(task, data, count);
  };
  return {sizeof(quoin_executor), parallel_for, this, width};
}

void Threads::run(quoin_task task, void* data, size_t count) {
  if (count == 0) return;
  task_ = task;
  data_ = data;
  resting_.store(false, std::memory_order_relaxed);
  unfinished_.store(count - 1, std::memory_order_relaxed);
  unclaimed_ = count - 1;
  if (sleepers_ != 0) {
    {
      const std::lock_guard lock(mutex_);
      sleepers_ = 0;
      ++wakings_;
    }
    wake_.notify_all();
  }
  task(data, 0);
  for (unsigned spins = 1; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
    if (!run_one_task()) relax(spins);
  }
}

// A job cannot end while one of its tasks is claimed, so the job is read only after the claim.
bool Threads::run_one_task() {
  size_t index = unclaimed_.load(std::memory_order_relaxed);
  if (index == 0 || !unclaimed_.compare_exchange_strong(index, index - 1)) return false;
  task_(data_, index);
  unfinished_.fetch_sub(1, std::memory_order_release);
  return true;
}

void Threads::work() {
  using Clock = std::chrono::steady_clock;
  for (;;) {
    Clock::time_point deadline{};
    for (unsigned spins = 1; !resting_.load(std::memory_order_relaxed); ++spins) {
      if (run_one_task()) {
        spins = 0;
        continue;
      }
      relax(spins);
      if (spins == 64) deadline = Clock::now() + kLongestSpin;
      if (spins % 64 == 0 && Clock::now() > deadline) break;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const size_t seen = wakings_;
    wake_.wait(lock, [&] { return stopping_ || wakings_ != seen || unclaimed_ != 0; });
    if (stopping_) return;
  }
}

}  // namespace quoin_litert
