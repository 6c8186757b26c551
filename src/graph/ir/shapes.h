// The shapes of a graph's values, for one set of input shapes.
#pragma once

#include "graph/ir/graph.h"
#include "graph/ir/tensor.h"

namespace quoin::graph {

// The elements of an input that decides shapes.
struct List {
  quoin_type type = QUOIN_TYPE_NONE;  // NONE if the input is absent.
  const void* data = nullptr;
  size_t size = 0;

  bool is_given() const { return type != QUOIN_TYPE_NONE; }
  bool empty() const { return size == 0; }
  int64_t operator[](size_t i) const { return integer_at(type, data, i); }
  float real(size_t i) const { return float_at(type, data, i); }
  Dims to_dims() const;
};

// The elements of a constant, which may be null.
List list_of(const Value* constant);

// All by the values' indices.
struct Shapes {
  explicit Shapes(const Graph& graph);

  const Dims& dims(const Value* value) const { return tensors[value->index].dims; }
  // Of a constant or an early value, or null.
  List list(const Value* value) const;
  // Does nothing for null. Throws if the shape is too large, or breaks the caller's promise.
  void set(const Value* value, const Dims& dims);

  std::vector<Tensor> tensors;              // A plan fills in the rest of each.
  std::vector<std::vector<char>> elements;  // Of early values.
  std::vector<uint8_t> changed;
};

// Sets the shapes of the outputs, and returns that of output 0 before Operation::least_rank.
Dims infer(const Operation& operation, Shapes& shapes);

}  // namespace quoin::graph
