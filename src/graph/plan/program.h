// A compiled graph: its steps, with their packed weights. Sessions share it.
#pragma once

#include "graph/plan/step.h"

namespace quoin::graph {

class Program {
 public:
  using Release = std::function<void(quoin_value)>;

  // There is a step for each operation. This creates them, and lets each constant that runs do not
  // read go as soon as it is packed.
  Program(std::unique_ptr<Graph> graph, std::vector<StepPointer> steps, const Settings& settings,
          const Release& release);

  const Graph& graph() const { return *graph_; }
  size_t size() const { return steps_.size(); }
  const Step& step(size_t position) const { return *steps_[position]; }
  // Whether a run of that step reads the elements of that input.
  bool reads(size_t position, size_t input) const;
  // An operator that copies elements of 1, 2 or 4 bytes unchanged.
  const quoin_operator* copier(size_t size) const { return copiers_[size / 2].get(); }

 private:
  std::unique_ptr<Graph> graph_;
  std::vector<StepPointer> steps_;
  Operator copiers_[3];
};

}  // namespace quoin::graph
