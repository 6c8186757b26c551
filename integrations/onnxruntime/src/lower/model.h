// A plain copy of an ONNX graph, so that lowering needs no calls into the host.
#pragma once

#include <quoin/graph.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "lower/error.h"

namespace quoin_ort {

using Integers = std::vector<int64_t>;

struct Node;

struct Value {
  size_t index = 0;
  std::string name;
  quoin_type type = QUOIN_TYPE_NONE;  // NONE for any that graphs lack.
  // Models can declare wrong shapes, so unless the value is constant this is a guess.
  bool has_rank = false;
  Integers dims;  // Negative where only a run knows the size.

  bool is_constant = false;
  const void* data = nullptr;
  std::shared_ptr<const void> owner;  // Keeps `data` alive, unless the host does.
  uint64_t identity = 0;              // See quoin_value_desc.
  bool is_unreadable = false;         // A constant whose elements the host would not give.

  const Node* producer = nullptr;
  size_t uses = 0;
  bool escapes = false;  // It is an output of the graph.

  bool is_read() const { return escapes || uses != 0; }
  // Of a constant.
  size_t count() const;
  size_t bytes() const;
  double number(size_t index) const;
};

struct Node {
  using Attribute = std::variant<int64_t, float, std::string, Integers, std::vector<float>, Value>;

  size_t index = 0;
  const void* handle = nullptr;  // The host's own node.
  std::string name;
  std::string type;
  std::string domain;            // Empty for ONNX's own.
  int version = 0;               // The opset in which this form of the operator appeared.
  const char* barred = nullptr;  // Why Quoin may not take the node, whatever it is.
  uint32_t colour = 0;           // See quoin_operation.
  std::vector<Value*> inputs;    // Null where omitted. Ends with the values that subgraphs capture.
  std::vector<Value*> outputs;   // Null where omitted.
  std::map<std::string, Attribute, std::less<>> attributes;

  const Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  const Value* output(size_t i) const { return i < outputs.size() ? outputs[i] : nullptr; }

  bool has(const char* key) const { return attributes.count(key) != 0; }
  int64_t integer(const char* key, int64_t fallback) const;
  float real(const char* key, float fallback) const;
  std::string text(const char* key, const char* fallback) const;
  // Empty, or null, if it is absent.
  Integers integers(const char* key) const;
  std::vector<float> reals(const char* key) const;
  const Value* tensor(const char* key) const;

  // 1 if the attribute is there and not 0, else 0.
  uint32_t flag(const char* key) const { return integer(key, 0) != 0 ? 1 : 0; }
  // These throw if it is out of range.
  uint32_t count(const char* key, int64_t fallback) const;
  int32_t axis(int64_t fallback) const;
  // The position of its text among `names`.
  uint32_t choice(const char* key, const char* fallback,
                  std::initializer_list<const char*> names) const;

  // Such as "Conv 'stem'".
  std::string describe() const { return type + " '" + name + "'"; }
};

struct Model {
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  std::deque<Value> values;
  std::deque<Node> nodes;      // In topological order.
  std::vector<Value*> inputs;  // Of a fused node, in its order.
  std::vector<Value*> outputs;
};

// Throws unless `size` is in [0, 2^31).
uint32_t narrow(int64_t size);

}  // namespace quoin_ort
