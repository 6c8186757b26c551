// A fused node, compiled: its steps with their packed weights. Runs leave it unchanged.
#ifndef QUOIN_ORT_PROGRAM_H
#define QUOIN_ORT_PROGRAM_H

#include "step.h"

namespace quoin_ort {

class Program {
 public:
  Program(const OrtGraph* graph, const OrtNode* fused, const quoin_context* context,
          size_t max_threads);

  void run(OrtKernelContext* context) const;

 private:
  void choose_layouts();
  void keep_constants();

  Graph graph_;
  size_t max_threads_;
  std::vector<StepPointer> steps_;
  std::vector<const Step*> last_reader_;  // By value.
  std::vector<std::vector<char>> constants_;
};

}  // namespace quoin_ort
#endif
