// A step is one Quoin operator standing for a group of ONNX nodes.
#ifndef QUOIN_ORT_STEP_H
#define QUOIN_ORT_STEP_H

#include <algorithm>
#include <memory>

#include "error.h"
#include "frame.h"
#include "graph.h"

namespace quoin_ort {

enum class Layouts {
  kOnnx,  // All of the step's tensors are in ONNX's order.
  kSame,  // Channels may come last, if they do in all its tensors.
  kAny,   // Each tensor may be either way.
};

// A constructor matches the nodes and asks Quoin's support check, and throws if either fails.
class Step {
 public:
  explicit Step(const Node& node) : nodes{&node} {}
  virtual ~Step() = default;

  // Packs the weights, once the layouts are settled.
  virtual void create(const quoin_context* context) = 0;
  // Safe to call from several threads: each call works on its own clone of the operator.
  virtual void run(Frame& frame) const = 0;

  std::vector<const Node*> nodes;  // The main one first.
  std::vector<Value*> inputs;      // What a run reads. Packed weights are not among them.
  std::vector<Value*> outputs;
  Layouts layouts = Layouts::kOnnx;

 protected:
  using Operator = std::unique_ptr<quoin_operator, void (*)(quoin_operator*)>;

  template <typename Create, typename Desc>
  void create_operator(Create function, const quoin_context* context, const Desc& desc) {
    quoin_operator* created = nullptr;
    call(function, context, &desc, &created);
    op_.reset(created);
  }

  Operator clone() const {
    quoin_operator* copy = nullptr;
    call(quoin_clone, op_.get(), &copy);
    return {copy, quoin_delete};
  }

  template <typename Reshape, typename Sizes>
  static quoin_plan reshape(Reshape function, const Operator& op, Sizes sizes, const Frame& frame) {
    sizes.max_threads = frame.max_threads();
    quoin_plan plan;
    call(function, op.get(), &sizes, &plan);
    return plan;
  }

 private:
  Operator op_{nullptr, quoin_delete};
};

using StepPointer = std::unique_ptr<Step>;

// Each returns null for a node of another kind.
StepPointer match_conv(const Node& node, const quoin_context* context);
StepPointer match_matmul(const Node& node, const quoin_context* context);
StepPointer match_elementwise(const Node& node, const quoin_context* context);
StepPointer match_convert(const Node& node, const quoin_context* context);

inline quoin_shape to_shape(const Dims& dims) {
  require(dims.size() <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
  quoin_shape shape = {dims.size(), {}};
  std::copy(dims.begin(), dims.end(), shape.dims);
  return shape;
}

inline Dims to_dims(const quoin_shape& shape) { return {shape.dims, shape.dims + shape.rank}; }

// The sizes of a value's axes in memory, from those in ONNX's order; and back.
inline Dims to_memory_order(const Value* value, Dims dims) {
  if (value->channels_last) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  return dims;
}
inline Dims to_onnx_order(const Value* value, Dims dims) {
  if (value->channels_last) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return dims;
}

}  // namespace quoin_ort
#endif
