// Plain loops, for the arithmetic on shapes and for types that have no kernels.
#pragma once

#include "graph/ir/shapes.h"

namespace quoin::graph {

// A tensor with the address of its first element.
struct Operand {
  Tensor tensor;
  void* data;
};

// Copies between tensors of one type and shape.
void copy_elements(const Operand& from, const Operand& to);

// Whether `compute_elementwise` can do this operation.
bool can_compute_elementwise(const Operation& operation);
// `operands` are the output and then the inputs, all of one shape. It allocates nothing.
void compute_elementwise(const Operation& operation, const Tensor* operands, void* const* data);

// Whether `interpret` can do this operation.
bool can_interpret(const Operation& operation);
// Works out the elements of the outputs, whose shapes are known, from those of the inputs.
void interpret(const Operation& operation, Shapes& shapes);

}  // namespace quoin::graph
