// From the shapes of an operation's inputs to those of its outputs.
#include "graph/ir/infer.h"

#include <cmath>

#include "graph/ir/heads.h"
#include "graph/ir/moves.h"
#include "graph/ir/window.h"

namespace quoin::graph {
namespace {

// As in NumPy, a vector is a row on the left and a column on the right.
Dims product_dims(const Operation& product, const Shapes& shapes) {
  const auto operand = [&](size_t input, uint32_t transposes) {
    Dims dims = shapes.dims(product.inputs[input]);
    require(dims.size() > (transposes != 0 ? 1 : 0), "an operand has too few axes");
    if (transposes != 0) std::swap(dims.from_end(1), dims.from_end(2));
    return dims;
  };
  const auto batch = [](const Dims& dims) {
    return dims.slice(0, std::max<size_t>(dims.size(), 2) - 2);
  };
  const Dims a = operand(kInput, product.as.product.transposes_a);
  const Dims b = operand(kWeights, product.as.product.transposes_b);
  require(a.from_end(1) == b.from_end(b.size() < 2 ? 1 : 2),
          "the input's last axis does not fit the weights");
  Dims dims = broadcast(batch(a), batch(b));
  if (a.size() > 1) dims.push_back(a.from_end(2));
  if (b.size() > 1) dims.push_back(b.from_end(1));
  return dims;
}

Dims reduce_dims(const Operation& reduce, const Shapes& shapes) {
  const size_t axes = reduced_axes(reduce, shapes);
  Dims dims = shapes.dims(reduce.inputs[0]);
  for (size_t axis = dims.size(); axis-- > 0;) {
    if ((axes >> axis & 1) == 0) continue;
    dims[axis] = 1;
    if (reduce.as.reduce.drops_axes != 0) dims.erase(axis);
  }
  return dims;
}

Dims gather_dims(const Operation& gather, const Shapes& shapes) {
  Dims dims = shapes.dims(gather.inputs[0]);
  size_t axis = to_axis(gather.as.axis, dims.size());
  dims.erase(axis);
  for (const int64_t size : shapes.dims(gather.inputs[1])) dims.insert(axis++, size);
  return dims;
}

Dims range_dims(const Operation& range, const Shapes& shapes) {
  double numbers[3];
  for (size_t i = 0; i < 3; ++i) {
    const List given = shapes.list(range.inputs[i]);
    require(given.size == 1, "a range's start, limit or step is not one number");
    numbers[i] = is_float(given.type) ? given.real(0) : static_cast<double>(given[0]);
  }
  require(numbers[2] != 0, "a range's step is 0");
  const bool in_f32 = is_float(range.inputs[0]->type());
  const double span = numbers[1] - numbers[0];
  const double count = std::ceil((in_f32 ? static_cast<float>(span) : span) / numbers[2]);
  support(!(count >= 0x1p53), "a tensor is too large");
  return {count > 0 ? static_cast<int64_t>(count) : 0};
}

// Sets the shapes of any later outputs.
Dims first_output_dims(const Operation& operation, Shapes& shapes) {
  Dims dims = shapes.dims(operation.inputs[0]);
  switch (operation.kind) {
    case QUOIN_OP_CONVOLUTION:
    case QUOIN_OP_PRODUCT:
      dims = layer_dims(operation, shapes);
      for (const Post& post : operation.posts) {
        if (post.input != 0) dims = broadcast(dims, shapes.dims(operation.inputs[post.input]));
      }
      return dims;
    case QUOIN_OP_BINARY:
    case QUOIN_OP_SELECT:
      for (const Value* input : operation.inputs) dims = broadcast(dims, shapes.dims(input));
      return dims;
    case QUOIN_OP_QUANTIZE_DYNAMIC:
      shapes.set(operation.outputs[1], {});
      shapes.set(operation.outputs[2], {});
      return dims;
    case QUOIN_OP_POOL:
      return pool_dims(operation, shapes);
    case QUOIN_OP_ARGMAX_POOL:
      dims = pool_dims(operation, shapes);
      shapes.set(operation.outputs[1], dims);
      return dims;
    case QUOIN_OP_UNPOOL:
      require(dims.size() == 4 && dims == shapes.dims(operation.inputs[1]),
              "the input and its places are not pictures of one shape");
      for (const size_t axis : {1, 2}) {
        dims[axis] = int64_t{narrow(dims[axis])} * operation.as.pool.kernel[axis - 1];
      }
      return dims;
    case QUOIN_OP_REDUCE:
      return reduce_dims(operation, shapes);
    case QUOIN_OP_RESIZE:
      return resizing_of(operation, shapes).dims;
    case QUOIN_OP_RESHAPE:
      return reshape_dims(operation, shapes);
    case QUOIN_OP_TRANSPOSE:
    case QUOIN_OP_SLICE:
    case QUOIN_OP_EXPAND:
      return view_of(operation, Tensor::dense(QUOIN_TYPE_F32, dims), shapes).dims;
    case QUOIN_OP_SPLIT:
      infer_split(operation, shapes);
      return shapes.dims(operation.outputs[0]);
    case QUOIN_OP_CONCAT:
      return concat_dims(operation, shapes);
    case QUOIN_OP_PAD: {
      const Pads pads = pads_of(operation, shapes);
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        dims[axis] += pads.before[axis] + pads.after[axis];
      }
      return dims;
    }
    case QUOIN_OP_GATHER:
      return gather_dims(operation, shapes);
    case QUOIN_OP_BLOCKS:
      return blocks_dims(operation, shapes);
    case QUOIN_OP_NORM:
      to_axis(operation.as.norm.axis, dims.size());
      shapes.set(operation.outputs[1], dims);
      return dims;
    case QUOIN_OP_ATTENTION:
      return infer_attention(operation, shapes);
    case QUOIN_OP_SOFTMAX:
      to_axis(operation.as.softmax.axis, dims.size());
      return dims;
    case QUOIN_OP_SHAPE:
      return {static_cast<int64_t>(dims.size())};
    case QUOIN_OP_RANGE:
      return range_dims(operation, shapes);
    default:
      return dims;
  }
}

// The rank of an output where some sizes are open, or QUOIN_OPEN.
int64_t likely_rank(const Operation& operation) {
  const auto rank = [&](size_t i) {
    const Value* value = operation.inputs[i];
    return value != nullptr && value->has_rank ? static_cast<int64_t>(value->dims.size()) : -1;
  };
  const auto length = [&](size_t i) { return rank(i) == 1 ? operation.inputs[i]->dims[0] : -1; };
  const auto known = [](int64_t a, int64_t b, int64_t result) {
    return std::min(a, b) < 0 ? -1 : result;
  };
  switch (operation.kind) {
    case QUOIN_OP_CONVOLUTION:
      return rank(kWeights);
    case QUOIN_OP_PRODUCT:
      return std::min(rank(0), rank(1)) < 2 ? -1 : std::max(rank(0), rank(1));
    case QUOIN_OP_BINARY:
      return known(rank(0), rank(1), std::max(rank(0), rank(1)));
    case QUOIN_OP_SELECT:
      return known(std::min(rank(0), rank(1)), rank(2), std::max({rank(0), rank(1), rank(2)}));
    case QUOIN_OP_REDUCE:
      return operation.as.reduce.drops_axes != 0 ? known(rank(0), length(1), rank(0) - length(1))
                                                 : rank(0);
    case QUOIN_OP_RESHAPE:
      if (operation.as.reshape == QUOIN_RESHAPE_FLATTEN) return 2;
      if (operation.as.reshape < QUOIN_RESHAPE_SQUEEZE) return length(1);
      return known(
          rank(0), length(1),
          rank(0) + (operation.as.reshape == QUOIN_RESHAPE_SQUEEZE ? -length(1) : length(1)));
    case QUOIN_OP_EXPAND:
      return known(rank(0), length(1), std::max(rank(0), length(1)));
    case QUOIN_OP_GATHER:
      return known(rank(0), rank(1), rank(0) + rank(1) - 1);
    case QUOIN_OP_SHAPE:
    case QUOIN_OP_RANGE:
      return 1;
    default:
      return rank(0);
  }
}

void guess_open_shapes(const Operation& operation) {
  const bool keeps_shape =
      operation.kind >= QUOIN_OP_FUNCTION && operation.kind <= QUOIN_OP_REINTERPRET;
  const int64_t rank = likely_rank(operation);
  for (Value* output : operation.outputs) {
    const bool is_like_first = output == operation.outputs[0] || operation.kind == QUOIN_OP_SPLIT;
    if (!is_like_first || output->has_rank || rank < 0 || rank > QUOIN_GRAPH_MAX_RANK) continue;
    output->has_rank = true;
    output->dims = keeps_shape ? operation.inputs[0]->dims : Dims::filled(rank, QUOIN_OPEN);
  }
}

}  // namespace

Dims layer_dims(const Operation& layer, const Shapes& shapes) {
  return layer.kind == QUOIN_OP_PRODUCT ? product_dims(layer, shapes)
                                        : convolution_dims(layer, shapes);
}

Dims infer(const Operation& operation, Shapes& shapes) {
  const Dims natural = first_output_dims(operation, shapes);
  Dims dims = natural;
  if (dims.size() < operation.least_rank) dims.insert(0, 1, operation.least_rank - dims.size());
  shapes.set(operation.outputs[0], dims);
  return natural;
}

void infer_ahead(const Operation& operation, Shapes& shapes, bool heeds_guesses) {
  bool is_fixed = true;
  bool is_guess = false;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Value* input = operation.inputs[i];
    if (input == nullptr) continue;
    is_fixed = is_fixed && (operation.is_list(i) ? input->is_constant() : input->has_fixed_shape());
    is_guess = is_guess || input->is_guess;
  }
  if (!is_fixed) return guess_open_shapes(operation);
  try {
    for (const Value* input : operation.inputs) {
      if (input != nullptr && !input->is_constant()) shapes.set(input, input->dims);
    }
    infer(operation, shapes);
  } catch (const Error&) {
    if (!is_guess || heeds_guesses) throw;
    return guess_open_shapes(operation);
  }
  for (Value* output : operation.outputs) {
    if (output == nullptr || (output->is_promise && is_guess)) continue;
    output->has_rank = true;
    output->dims = shapes.dims(output);
    output->is_guess = is_guess;
  }
}

}  // namespace quoin::graph
