#include "support/runner.h"

#include <quoin/pthreadpool.h>

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "support/vector_state.h"

namespace quoin_test {
namespace {

std::atomic<size_t> parallel_call_count{0};

// ThreadSanitizer cannot see the synchronization inside a prebuilt pthreadpool, so each call is
// bracketed with our own. Tasks are ordered against the caller but not against one another, and the
// state is a global because a task could not safely read anything else before it has acquired.
struct Bracket {
  std::mutex one_call_at_a_time;
  std::atomic<quoin_task> task{nullptr};
  std::atomic<size_t> finished{0};
} bracket;

void bracketed_task(void* task_data, size_t index) {
  bracket.task.load(std::memory_order_acquire)(task_data, index);
  bracket.finished.fetch_add(1, std::memory_order_release);
}

void bracketed_parallel_for(void* pool, quoin_task task, void* task_data, size_t count) {
  const std::lock_guard<std::mutex> lock(bracket.one_call_at_a_time);
  if (count > 1) ++parallel_call_count;
  bracket.finished.store(0, std::memory_order_relaxed);
  bracket.task.store(task, std::memory_order_release);
  quoin_pthreadpool_parallel_for(pool, bracketed_task, task_data, count);
  EXPECT_EQ(bracket.finished.load(std::memory_order_acquire), count);
}

void thread_for_each_task(void* /*data*/, quoin_task task, void* task_data, size_t count) {
  if (count > 1) ++parallel_call_count;
  std::vector<std::thread> threads;
  for (size_t index = 0; index < count; ++index) threads.emplace_back(task, task_data, index);
  for (std::thread& thread : threads) thread.join();
}

pthreadpool_t shared_pool(size_t threads) {
  using Pool = std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)>;
  static std::mutex mutex;
  static std::map<size_t, Pool> pools;
  const std::lock_guard<std::mutex> lock(mutex);
  if (pools.count(threads) == 0) {
    pools.emplace(threads, Pool(pthreadpool_create(threads), pthreadpool_destroy));
  }
  return pools.at(threads).get();
}

}  // namespace

Workspace::Workspace(const quoin_plan& plan, Random& random)
    : size_(plan.workspace_size),
      offset_(random.one_in(2) ? 0 : random.size(1, 63)),
      buffer_(offset_ + size_, offset_ == 0 ? random.guard() : Guard::kBefore) {
  if (size_ != 0) std::memset(data(), 0xFF, size_);
}

quoin_executor pool_executor(size_t threads) {
  quoin_executor executor = quoin_pthreadpool_executor(shared_pool(threads));
  executor.parallel_for = bracketed_parallel_for;
  return executor;
}

size_t parallel_calls() { return parallel_call_count; }

quoin_status run(quoin_operator* op, size_t threads, quoin_error* error) {
  if (threads == 1) {
    const VectorState state;
    const quoin_status status = quoin_run(op, nullptr, error);
    const bool dirtied = state.dirtied();
    EXPECT_FALSE(dirtied) << "no vzeroupper after " << quoin_operator_kernels(op);
    return status;
  }
  // pthreadpool spins for milliseconds when it has more threads than the machine has free cores,
  // which would be most of the suite's time. So it takes its turn with threads that do not spin.
  const bool pooled = parallel_calls() % 128 == 0;
  const quoin_executor executor =
      pooled ? pool_executor(threads)
             : quoin_executor{sizeof(quoin_executor), thread_for_each_task, nullptr, threads};
  return quoin_run(op, &executor, error);
}

quoin_error* error() {
  thread_local quoin_error last;
  return &last;
}

testing::AssertionResult ok(quoin_status status) {
  if (status == QUOIN_OK) return testing::AssertionSuccess();
  return testing::AssertionFailure() << quoin_status_name(status) << ": " << error()->message;
}

testing::AssertionResult refused(quoin_status status, quoin_status expected,
                                 const std::string& words) {
  const quoin_error seen = *error();
  *error() = {};
  const std::string message = status == QUOIN_OK ? "" : seen.message;
  if (status == expected && seen.status == expected && !message.empty() &&
      message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "wanted " << quoin_status_name(expected) << " with \"" << words << "\", got "
         << quoin_status_name(status) << " with \"" << message << "\"";
}

}  // namespace quoin_test
