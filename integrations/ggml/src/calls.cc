#include "calls.h"

#include <cstdlib>
#include <exception>
#include <mutex>
#include <string>

namespace quoin_ggml {
namespace {

// Always with the whole team: OpenMP would end the threads that a smaller one leaves out.
void parallel_for(void* team, quoin_task task, void* data, size_t count) {
  [[maybe_unused]] const auto threads = static_cast<int>(*static_cast<const size_t*>(team));
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (size_t i = 0; i < count; ++i) task(data, i);
}

}  // namespace

const quoin_context* options() {
  static const char* const given = std::getenv("QUOIN_MAX_LEVEL");
  static const std::string level = given != nullptr ? given : "";
  static const quoin_context context = {sizeof context, level.empty() ? nullptr : level.c_str(),
                                        nullptr, nullptr, nullptr};
  return &context;
}

void* Scratch::reserve(size_t bytes) {
  if (bytes > size_) {
    bytes_.reset();
    size_ = 0;
    bytes_.reset(new uint8_t[bytes]);
    size_ = bytes;
  }
  return bytes_.get();
}

Threads::Threads() {
  executor_.parallel_for = parallel_for;
  executor_.executor_data = &executor_.width;
  executor_.width = GGML_DEFAULT_N_THREADS;
}

void Threads::run(const void* body, void (*call_body)(const void*, size_t)) const {
  struct Job {
    const void* body;
    void (*call_body)(const void*, size_t);
    std::mutex mutex;
    std::exception_ptr failure;
  } job = {body, call_body, {}, {}};
  const quoin_task task = [](void* erased, size_t worker) {
    Job& shared = *static_cast<Job*>(erased);
    try {
      shared.call_body(shared.body, worker);
    } catch (...) {
      const std::lock_guard lock(shared.mutex);
      shared.failure = std::current_exception();
    }
  };
  parallel_for(executor_.executor_data, task, &job, count());
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace quoin_ggml
