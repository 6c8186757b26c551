// A plain copy of the host's graph, so that matching needs no calls into the host.
#ifndef QUOIN_ORT_GRAPH_H
#define QUOIN_ORT_GRAPH_H

#include <quoin/base.h>

#include <deque>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <variant>
#include <vector>

struct OrtGraph;
struct OrtNode;

namespace quoin_ort {

inline constexpr char kProviderName[] = "QuoinExecutionProvider";

using Dims = std::vector<int64_t>;

inline size_t product(Dims::const_iterator first, Dims::const_iterator last) {
  return std::accumulate(first, last, size_t{1}, std::multiplies<>());
}
inline size_t product(const Dims& dims) { return product(dims.begin(), dims.end()); }

inline bool is_8bit(quoin_type type) { return type == QUOIN_TYPE_S8 || type == QUOIN_TYPE_U8; }

inline size_t size_of(quoin_type type) {
  if (is_8bit(type)) return 1;
  return type == QUOIN_TYPE_F16 ? 2 : 4;
}

struct Node;

struct Value {
  size_t index = 0;
  quoin_type type = QUOIN_TYPE_NONE;  // NONE for any type that Quoin lacks.
  bool has_rank = false;
  Dims dims;  // Negative where only a run knows the size.
  bool constant = false;
  const void* data = nullptr;  // A constant's elements, which the host lends until Compile returns.
  const Node* producer = nullptr;
  std::vector<const Node*> consumers;
  bool escapes = false;        // It is an output of the graph.
  bool channels_last = false;  // In memory, axis 1 comes last. `dims` keep ONNX's order.

  bool is_scalar() const { return has_rank && dims.empty(); }
};

struct Node {
  size_t index = 0;
  const OrtNode* handle = nullptr;
  std::string name;
  std::string op;               // Outside ONNX's own domain, "domain.Type".
  std::vector<Value*> inputs;   // Null where omitted. Ends with the values that subgraphs capture.
  std::vector<Value*> outputs;  // Null where omitted.
  std::map<std::string, std::variant<int64_t, float, std::string, Dims>> attributes;

  Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }

  template <typename T>
  T attribute(const char* key, const T& fallback) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? fallback : std::get<T>(found->second);
  }
  int64_t integer(const char* key, int64_t fallback) const { return attribute(key, fallback); }
};

struct Graph {
  // With `fused`, reads the part of a graph that this node replaces.
  explicit Graph(const OrtGraph* graph, const OrtNode* fused = nullptr);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::deque<Value> values;
  std::deque<Node> nodes;      // In topological order.
  std::vector<Value*> inputs;  // Of the fused node, in its order.
  std::vector<Value*> outputs;
};

}  // namespace quoin_ort
#endif
