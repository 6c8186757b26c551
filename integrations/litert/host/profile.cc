#include "profile.h"

#include <algorithm>
#include <cmath>

namespace quoin_litert {
namespace {

std::string shape_of(const quoin_tensor& tensor) {
  std::string text = "[";
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    text += (axis == 0 ? "" : ",") + std::to_string(tensor.dims[axis]);
  }
  return text + "]";
}

// Not printf's %f, whose point depends on the app's locale.
std::string microseconds(double seconds) {
  const int64_t tenths = std::llround(seconds * 1e7);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
}

}  // namespace

double* Profile::times(const Program& program) {
  last_.resize(quoin_program_step_count(program.compiled.get()));
  return last_.data();
}

void Profile::note_run() {
  fastest_.resize(last_.size(), INFINITY);
  for (size_t i = 0; i < last_.size(); ++i) fastest_[i] = std::min(fastest_[i], last_[i]);
}

std::string Profile::describe(const Program& program, quoin_session* session) const {
  std::string lines;
  for (size_t i = 0; i < fastest_.size(); ++i) {
    quoin_step step;
    call(quoin_session_describe_step, session, i, &step);
    if (step.kernels == nullptr) continue;
    std::vector<const Node*> seen;
    std::string nodes;
    for (size_t k = 0; k < step.operation_count; ++k) {
      const Node* node = program.nodes[step.operations[k]];
      if (std::find(seen.begin(), seen.end(), node) != seen.end()) continue;
      nodes += (seen.empty() ? "" : " + ") + node->name + " " + std::to_string(node->index);
      seen.push_back(node);
    }
    lines += microseconds(fastest_[i]) + "\t" + shape_of(step.input) + "\t" +
             shape_of(step.output) + "\t" + nodes + "\t" + step.kernels + "\n";
  }
  return lines;
}

}  // namespace quoin_litert
