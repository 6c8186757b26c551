// One subgraph's nodes. LiteRT lists them only while it applies a delegate, so they are copied.
#ifndef QUOIN_LITERT_LOWER_MODEL_H
#define QUOIN_LITERT_LOWER_MODEL_H

#include <string>
#include <vector>

#include "tensor.h"

namespace quoin_litert {

enum class VariableUse { kNone, kHandle, kRead, kAssign };

struct Node {
  std::string describe() const { return name + " (node " + std::to_string(index) + ")"; }

  int index = 0;           // LiteRT's.
  std::string name;        // The operator's.
  bool is_custom = false;  // Or composite: the model gives its name, and its options are bytes.
  int version = 0;
  std::vector<int> inputs;  // Tensors. An optional one may be abi::kNoTensor.
  std::vector<int> outputs;
  const void* options = nullptr;
  size_t custom_options_size = 0;
  Dims first_output_dims;  // As they were before any resize.
  bool unpacks = false;    // It only densifies or dequantizes a constant. Readers get that instead.
  VariableUse use = VariableUse::kNone;
  abi::Node original{};  // These two let the delegate call LiteRT's own kernel.
  abi::Registration kernel{};
};

class Model {
 public:
  explicit Model(abi::Context& context);

  // In the order in which they run.
  const std::vector<Node>& nodes() const { return nodes_; }

  // LiteRT may move its tensors between calls of the delegate.
  abi::Tensor& tensor(int index) const;
  size_t tensor_count() const { return origins_.size(); }

  bool is_constant(int index) const;
  // The tensor that gives a constant's type and quantization, and the one that holds its bytes.
  int typed_by(int index) const { return origins_[index].typed_by; }
  int held_by(int index) const { return origins_[index].held_by; }

  // Whether the elements are constant, or follow from the shapes of other tensors.
  bool follows_from_shapes(int index) const;

  // Whether a float32 tensor holds int32: where MediaPipe's pool found its maxima. That is how
  // XNNPACK stores them, and the tensor may pass between the two.
  bool holds_places(int index) const { return origins_[index].holds_places; }

  // The name of the variable that a node uses. Null unless a VAR_HANDLE of this subgraph gives it.
  const abi::VarHandleParams* variable_of(const Node& node) const;

 private:
  struct Origin {
    int typed_by;
    int held_by;
    bool is_made_from_shapes = false;
    bool holds_places = false;
    const abi::VarHandleParams* variable = nullptr;
  };

  void trace(Node& node);
  bool unpacks(const Node& node) const;

  abi::Context& context_;
  std::vector<Node> nodes_;
  std::vector<Origin> origins_;  // By tensor.
};

}  // namespace quoin_litert
#endif
