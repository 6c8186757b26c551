// Writes a model's nodes as operations of a Quoin graph. table.cc says which function does which.
#pragma once

#include <optional>
#include <unordered_map>

#include "lower/model.h"

namespace quoin_ort {

// A value of the Quoin graph. By default, an absent one.
struct Operand {
  quoin_value id = QUOIN_NO_VALUE;
  quoin_type type = QUOIN_TYPE_NONE;
  quoin_quantization quantization = {0, 1.0F};
  bool varies = false;  // Its quantization is not the same throughout.

  explicit operator bool() const { return id != QUOIN_NO_VALUE; }
};

using Operands = std::vector<Operand>;

// ONNX gives codes their meaning where they are read, and Quoin gives it to the value.
struct Meaning {
  quoin_quantization quantization = {0, 1.0F};
  std::vector<float> scales;  // These two are empty unless they vary.
  std::vector<uint8_t> zero_points;
  int32_t axis = 0;
  // For blockwise constants, which use the model's scales where they lie.
  uint32_t block_size = 0;
  const Value* block_scales = nullptr;
  Integers dims;  // If not empty, the codes' shape, and their type and rows are the next two.
  quoin_type type = QUOIN_TYPE_NONE;
  size_t row_stride = 0;
};

// From the constant scale and zero point of a node, either of which may be null.
Meaning read_meaning(const Value* scale, const Value* zero_point, int32_t axis);

inline bool is_8bit(quoin_type type) { return type == QUOIN_TYPE_S8 || type == QUOIN_TYPE_U8; }
inline bool is_float(quoin_type type) { return type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_F16; }
inline bool is_index(quoin_type type) { return type == QUOIN_TYPE_S32 || type == QUOIN_TYPE_S64; }

struct LoweringOptions {
  const quoin_context* context = nullptr;
  bool takes_all = true;          // Also the nodes that the host is better at.
  bool rounds_near_ties = false;  // The host's nearest Resize counts a near tie as one.
};

class Lowering {
 public:
  Lowering(const Model& model, const LoweringOptions& options);

  quoin_graph* graph() const { return graph_.get(); }
  quoin_value id_of(const Value& value) { return operand(&value).id; }
  // By node: why it became a QUOIN_OP_HOST, or empty.
  const std::vector<std::string>& reasons() const { return reasons_; }
  // By operation: its node's index.
  const std::vector<size_t>& nodes() const { return nodes_; }
  // What keeps each constant of the graph alive.
  using Owners = std::unordered_map<quoin_value, std::vector<std::shared_ptr<const void>>>;
  Owners take_owners() { return std::move(owners_); }

  // The rest is for the function that lowers the current node.

  const LoweringOptions options;
  const Node& node() const { return *node_; }

  // Inputs. Each is absent if the node omits it. Codes have whichever meaning they came with, which
  // is enough to move them; or none; or this one.
  Operand input(size_t i) { return operand(node_->input(i)); }
  Operand bare(size_t i) { return coded(i, {}); }
  Operand coded(size_t i, const Meaning& meaning);
  // The codes of input `i`, whose scale and zero point are the next two inputs.
  Operand quantized(size_t i, int32_t axis = 0);
  // An input or else, as in early opsets, an attribute of integers.
  Operand list(size_t i, const char* attribute);
  // The number in input `i`, if that is a constant with one element.
  std::optional<double> constant(size_t i) const;

  // Outputs. Each is absent if the node omits it.
  Operand output(size_t i = 0, const Meaning& meaning = {});
  Operand output_like(const Operand& source, size_t i = 0);
  // It is an error for output 0 to have another rank than the model declares.
  Operand output_of_declared_rank(size_t rank);

  Operand temporary(quoin_type type, const Meaning& meaning = {});
  Operand tensor(quoin_type type, const Integers& dims, const void* data,
                 quoin_quantization quantization = {0, 1.0F});
  Operand integers(const Integers& items);
  Operand number(float real) { return tensor(QUOIN_TYPE_F32, {}, &real); }

  // The caller fills in the attributes.
  quoin_operation& emit(quoin_op kind, const Operands& inputs, const Operands& outputs);
  // These return `result`, or else a new temporary of the first operand's type.
  Operand binary(quoin_binary_operation operation, const Operand& a, const Operand& b,
                 Operand result = {});
  Operand function(quoin_op_function function, const Operand& x, Operand result = {});
  Operand reshape(quoin_reshaping how, const Operand& x, const Operand& argument,
                  Operand result = {});
  Operand slice(const Operand& x, const Operand& start, const Operand& end, Operand result = {});
  Operand convert(const Operand& x, Operand result);
  Operand shape_of(const Operand& x, Operand result = {});

  // Throws with that reason unless Quoin is to take all that it can.
  void prefer_host(bool condition, const char* reason) const {
    require(!condition || options.takes_all, reason);
  }
  // Throws if the node has an attribute that is neither in `known` nor 0 or "NONE". ONNX Runtime
  // adds to its own operators without a new version, and an option must not be ignored.
  void require_known(std::initializer_list<const char*> known) const;

 private:
  struct Pending {
    quoin_operation operation;
    std::vector<quoin_value> inputs;
    std::vector<quoin_value> outputs;
  };

  void lower(const Node& node);
  void commit();
  Operand operand(const Value* value);
  Operand define(const Value& value, const Meaning& meaning);
  Operand add_value(quoin_value_desc desc, const Meaning& meaning);

  std::unique_ptr<quoin_graph, void (*)(quoin_graph*)> graph_{nullptr, quoin_graph_delete};
  Operands operands_;  // By the model's value.
  std::vector<std::string> reasons_;
  std::vector<size_t> nodes_;
  Owners owners_;
  const Node* node_ = nullptr;
  std::deque<Pending> pending_;  // They are added only if the whole node can be lowered.
};

using Lower = void(Lowering& lowering);

// Throws the reason if there is none.
Lower* find_lowering(const Node& node);

}  // namespace quoin_ort
