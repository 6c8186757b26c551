// A fused node, compiled: its steps with their packed weights, and the plans of recent runs.
#ifndef QUOIN_ORT_PROGRAM_H
#define QUOIN_ORT_PROGRAM_H

#include <mutex>

#include "host.h"
#include "step.h"

namespace quoin_ort {

struct Reader {
  size_t position;  // Of the step.
  size_t input;
};

// How the steps use a value.
struct Use {
  const Step* writer = nullptr;
  size_t written_at = 0;  // The writer's position.
  std::vector<Reader> readers;
  bool is_parameter = false;
};

// By value.
std::vector<Use> find_uses(const Graph& graph, const Steps& steps);

// Such as "Conv 'stem'".
std::string describe(const Node& node);

class Program {
 public:
  // With `profiles`, runs time their steps.
  Program(std::unique_ptr<Graph> graph, const Settings& settings, size_t max_threads,
          bool profiles);
  ~Program();

  // Safe to call from several threads.
  void run(Host& host);
  // A line for each step: its fastest time in microseconds, its first input's and output's shapes,
  // its name, its nodes' types and its kernels.
  std::string profile() const;

  const Graph& graph() const { return *graph_; }
  const Steps& steps() const { return steps_; }
  const Use& use_of(const Value& value) const { return uses_[value.index]; }
  bool is_in_arena(size_t value) const { return in_arena_[value]; }
  // An operator that copies elements of this type unchanged.
  const quoin_operator* copier(quoin_type type) const;
  size_t max_threads() const { return max_threads_; }

 private:
  void create_steps(const Settings& settings);
  void settle_constant(Value& value) const;
  std::unique_ptr<Plan> take_plan(const std::vector<HostTensor>& inputs);

  std::unique_ptr<Graph> graph_;
  size_t max_threads_;
  Steps steps_;
  std::vector<Use> uses_;
  std::vector<bool> in_arena_;
  std::vector<Operator> copiers_;  // For elements of 1, 2 and 4 bytes.

  std::mutex mutex_;                         // For these two.
  std::vector<std::unique_ptr<Plan>> idle_;  // The one that ran last comes last.
  std::vector<double> fastest_;              // By step, in seconds. Empty unless profiling.
};

}  // namespace quoin_ort
#endif
