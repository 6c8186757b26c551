// A plain copy of the host's graph, so that matching and planning need no calls into the host.
#ifndef QUOIN_ORT_GRAPH_H
#define QUOIN_ORT_GRAPH_H

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "error.h"
#include "tensor.h"

namespace quoin_ort {

struct Node;

struct Value {
  size_t index = 0;
  std::string name;
  quoin_type type = QUOIN_TYPE_NONE;  // ONNX's INT4 and UINT4 are S4 and U4.
  bool has_rank = false;
  // Negative where only a run knows the size. Models can declare wrong sizes, so unless the value
  // is constant these are hints, and planning must check whatever matching took from them.
  Dims dims;
  bool constant = false;
  const void* data = nullptr;  // A constant's elements, which may be gone once create returns.
  std::shared_ptr<const void> copy;  // Holds them, unless they are the host's or Graph::own's.
  bool unreadable = false;           // A constant whose elements the host would not give.
  bool shared = false;    // A constant that several nodes read, in any graph of the model.
  bool is_shape = false;  // A few numbers worked out from shapes; see shape_step.cc.
  const Node* producer = nullptr;
  std::vector<const Node*> consumers;
  bool escapes = false;        // It is an output of the graph.
  bool channels_last = false;  // In memory, axis 1 comes last. Settled before create.

  bool is_scalar() const { return has_rank && dims.empty(); }
  // Stops depending on the host for a constant's elements.
  void copy_elements();
  // A constant's size, and its elements.
  size_t bytes() const;
  Dims integers() const;
  std::vector<double> reals() const;
};

struct Node {
  size_t index = 0;
  const void* handle = nullptr;  // The host's own node.
  std::string name;
  std::string type;  // As the model spells it, without the domain.
  // Outside ONNX's own domain, "domain.Type". QuantizeLinear and DequantizeLinear have no domain
  // here, as com.microsoft's mean the same. Empty, so that nothing matches it, if it is barred.
  std::string op;
  const char* barred = nullptr;  // Why Quoin may not take the node, whatever it is.
  int version = 0;               // The opset in which this form of the operator appeared.
  std::vector<Value*> inputs;    // Null where omitted. Ends with the values that subgraphs capture.
  std::vector<Value*> outputs;   // Null where omitted.
  std::map<std::string, std::variant<int64_t, float, std::string, Dims, std::vector<float>>>
      attributes;

  Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  Value* output(size_t i) const { return i < outputs.size() ? outputs[i] : nullptr; }
  void bar(const char* reason) {
    op.clear();
    barred = reason;
  }
  bool has(const char* key) const { return attributes.count(key) != 0; }

  template <typename T>
  T attribute(const char* key, const T& fallback) const {
    const auto found = attributes.find(key);
    if (found == attributes.end()) return fallback;
    require(std::holds_alternative<T>(found->second), "an attribute has an unexpected type");
    return std::get<T>(found->second);
  }
  int64_t integer(const char* key, int64_t fallback) const { return attribute(key, fallback); }
  std::string text(const char* key, const char* fallback) const {
    return attribute<std::string>(key, fallback);
  }
};

using Nodes = std::vector<const Node*>;

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // A value with the type and shape of `like`, which no node reads or writes.
  Value* add_value(const Value& like);
  // Gives `value` elements that last as long as the graph.
  void own(Value& value, std::vector<char> bytes);

  std::deque<Value> values;
  std::deque<Node> nodes;      // In topological order.
  std::vector<Value*> inputs;  // Of a fused node, in its order.
  std::vector<Value*> outputs;
  std::unordered_map<std::string_view, Value*> by_name;

 private:
  std::vector<std::vector<char>> owned_;
};

}  // namespace quoin_ort
#endif
