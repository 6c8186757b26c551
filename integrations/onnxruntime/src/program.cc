#include "program.h"

#include <utility>

#include "partition.h"

namespace quoin_ort {
namespace {

Error error_at(const Node& node, const char* reason) {
  return Error(node.op + " '" + node.name + "': " + reason);
}

}  // namespace

Program::Program(const OrtGraph* graph, const OrtNode* fused, const quoin_context* context,
                 size_t max_threads)
    : graph_(graph, fused), max_threads_(max_threads), last_reader_(graph_.values.size()) {
  steps_ = match_steps(graph_, context,
                       [](const Node& node, const char* reason) { throw error_at(node, reason); });
  size_t covered = 0;
  for (const StepPointer& step : steps_) covered += step->nodes.size();
  require(covered == graph_.nodes.size(), "a fused node holds nodes that Quoin did not ask for");

  choose_layouts();
  for (const StepPointer& step : steps_) {
    step->create(context);
    for (const Value* input : step->inputs) last_reader_[input->index] = step.get();
  }
  keep_constants();
}

// Convolutions read and write either layout, so nothing is ever transposed: a tensor has its
// channels last unless the host sees it, or a step ties it to one that must keep ONNX's order.
void Program::choose_layouts() {
  // A step's further outputs are the scalars of DynamicQuantizeLinear.
  for (const StepPointer& step : steps_) {
    step->outputs[0]->channels_last = !step->outputs[0]->escapes;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (const StepPointer& step : steps_) {
      if (step->layouts == Layouts::kAny) continue;
      std::vector<Value*> tensors = step->inputs;
      tensors.push_back(step->outputs[0]);
      const auto is_last = [](const Value* value) { return value->channels_last; };
      if (step->layouts == Layouts::kSame && std::all_of(tensors.begin(), tensors.end(), is_last)) {
        continue;
      }
      for (Value* value : tensors) changed |= std::exchange(value->channels_last, false);
    }
  }
}

// The host frees the initializers after Compile, so those that runs read are copied.
void Program::keep_constants() {
  for (Value& value : graph_.values) {
    if (!value.constant) continue;
    const auto* bytes = static_cast<const char*>(std::exchange(value.data, nullptr));
    if (last_reader_[value.index] == nullptr) continue;
    value.data =
        constants_.emplace_back(bytes, bytes + product(value.dims) * size_of(value.type)).data();
  }
}

void Program::run(OrtKernelContext* context) const {
  Frame frame(graph_, context, max_threads_);
  for (const StepPointer& step : steps_) {
    try {
      step->run(frame);
    } catch (const Error& error) {
      throw error_at(*step->nodes[0], error.what());
    }
    for (const Value* input : step->inputs) {
      if (last_reader_[input->index] == step.get()) frame.release(input);
    }
  }
}

}  // namespace quoin_ort
