// The plans of recent shapes, and the memory of runs.
#pragma once

#include "graph/plan/plan.h"

namespace quoin::graph {

class Session {
 public:
  Session(const Program& program, size_t max_threads, bool owns_workspace);

  void reshape(const quoin_tensor* inputs, size_t count);
  void run(const quoin_session_buffers& buffers);

  // These throw without a good reshape.
  const Plan& plan() const;
  quoin_session_plan result() const;
  quoin_tensor shape_of(const Value* value) const;

  const Program& program() const { return program_; }

 private:
  // Memory that only grows, and keeps nothing when it does.
  struct Room {
    char* with_size(const quoin_context& context, size_t bytes);

    Block block;
    size_t size = 0;
  };

  void choose_plan(const quoin_tensor* inputs);
  void check_buffers(const quoin_session_buffers& buffers) const;
  void rescue_inputs(const quoin_session_buffers& buffers);

  const Program& program_;
  size_t max_threads_;
  bool owns_workspace_;
  bool has_shape_ = false;
  std::vector<std::unique_ptr<Plan>> plans_;  // The one that was used last comes last.
  std::vector<quoin_tensor> outputs_;
  std::vector<const void*> inputs_;
  Room workspace_;
  std::vector<Room> rescued_;  // By input.
};

}  // namespace quoin::graph
