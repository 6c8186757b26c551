// The pieces of work that make up a run, and what they see of it.
#pragma once

#include "graph/plan/step.h"

namespace quoin::graph {

// One run: the addresses of its tensors, its workspace and the caller's threads.
struct Frame {
  // Null for a tensor that is absent.
  template <typename T = void>
  T* data(const Origin& tensor) const {
    return static_cast<T*>(address_of(tensor));
  }

  // Gives `buffers` the workspace, and sets `op` up.
  template <typename Setup, typename Buffers>
  void set_up(quoin_operator* op, Setup setup, Buffers& buffers) const {
    buffers.workspace = workspace;
    buffers.workspace_size = workspace_size;
    call(setup, op, &buffers);
  }
  void run(quoin_operator* op) const;
  // Calls task(data, i) for each i below `count`, on the caller's threads if there are any.
  void parallel_for(quoin_task task, void* data, size_t count) const;

  // These two are by storage. The caller's are the inputs and outputs, which any run may move.
  char* const* blocks;
  const uint8_t* is_callers;
  void* workspace;
  size_t workspace_size;
  const quoin_executor* executor;
  uint64_t layout;  // From 1. It rises whenever the workspace or any other block moves.
  bool* uses_callers = nullptr;  // If given, `data` sets it when it yields one of the caller's.

 private:
  void* address_of(const Origin& tensor) const;
};

// A setup must repeat in each run if it reads any tensor's elements, as those of indices do.
enum class Repeat : uint8_t { kEachRun, kIfMoved };

// Its body may refer to its step. Anything else it must capture by value. It must not allocate.
class Task {
 public:
  using Body = std::function<void(const Frame&)>;

  Task(Body body, Repeat repeat) : repeat_(repeat), body_(std::move(body)) {}

  void operator()(const Frame& frame) const {
    if (repeat_ == Repeat::kEachRun) return body_(frame);
    if (done_in_ != frame.layout) renew(frame);
  }

 private:
  void renew(Frame frame) const;

  Repeat repeat_;
  mutable uint64_t done_in_ = 0;  // The layout for which its work still stands.
  Body body_;
};
using Tasks = std::vector<Task>;

}  // namespace quoin::graph
