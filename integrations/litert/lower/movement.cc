// Operators that rearrange, join, pad or repeat elements, and those that make lists of integers.
#include <algorithm>

#include "operators.h"

namespace quoin_litert {
namespace {

Dims listed(const abi::ListParams& options) {
  require(options.count >= 0 && static_cast<size_t>(options.count) <= std::size(options.items),
          "its options list more than 8 axes");
  return {options.items, options.items + options.count};
}

// LiteRT's are in pairs, and Quoin's have all the beginnings first.
Dims read_pads(Lowering& node) {
  const Dims pairs = node.constant_integers(1), dims = dims_of(node.input_tensor(1));
  require(dims.size() == 2 && dims[1] == 2, "its pads are not a pair for each axis");
  Dims pads(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    require(pairs[i] >= 0, "a pad is negative");
    pads[i / 2 + i % 2 * (pairs.size() / 2)] = pairs[i];
  }
  return pads;
}

}  // namespace

void lower_reshape(Lowering& node) {
  const bool has_shape = node.has_input(1) && node.input_tensor(1).type == abi::kInt32 &&
                         dims_of(node.input_tensor(1)).size() == 1;
  quoin_value shape = QUOIN_NO_VALUE;
  if (has_shape) {
    shape = node.argument(1);
  } else {
    const Dims sizes = listed(node.options<abi::ListParams>());
    shape = node.integers(sizes == Dims{0} ? Dims() : sizes);  // How old models spell a scalar.
  }
  node.add(reshape_of(QUOIN_RESHAPE_TO), {node.copied_input(), shape}, node.output(0, kMovable));
}

void lower_squeeze(Lowering& node) {
  const Dims axes = listed(node.options<abi::ListParams>());
  node.add(reshape_of(QUOIN_RESHAPE_SQUEEZE),
           {node.copied_input(), axes.empty() ? QUOIN_NO_VALUE : node.integers(axes)},
           node.output(0, kMovable));
}

void lower_expand_dims(Lowering& node) {
  node.add(reshape_of(QUOIN_RESHAPE_UNSQUEEZE),
           {node.copied_input(), node.integers({node.constant_integer(1)})},
           node.output(0, kMovable));
}

void lower_transpose(Lowering& node) {
  Dims order = node.constant_integers(1);
  require(!order.empty(), "it lists no axes");
  for (int64_t& axis : order) axis += axis < 0 ? static_cast<int64_t>(order.size()) : 0;
  node.add(operation_of(QUOIN_OP_TRANSPOSE), {node.copied_input(), node.integers(order)},
           node.output(0, kMovable));
}

void lower_blocks(Lowering& node, bool to_depth) {
  quoin_operation operation = operation_of(QUOIN_OP_BLOCKS);
  operation.as.blocks = {QUOIN_LAYOUT_NHWC, static_cast<uint32_t>(node.options<int>()), to_depth,
                         0};
  node.add(operation, {node.copied_input()}, node.output(0, kMovable));
}

void lower_concatenation(Lowering& node) {
  const auto& options = node.options<abi::ConcatenationParams>();
  require(options.activation == abi::kNoActivation, "it has a fused activation");
  const bool rescales = node.input_tensor().type == abi::kUInt8;  // As LiteRT does.
  Values parts;
  for (size_t place = 0; place < node.node().inputs.size(); ++place) {
    parts.push_back(rescales ? node.input(place) : node.copied_input(place));
  }
  node.add(along(options.axis, QUOIN_OP_CONCAT), parts,
           rescales ? node.output() : node.output(0, kMovable));
}

void lower_pack(Lowering& node) {
  const auto& options = node.options<abi::PackParams>();
  require(static_cast<size_t>(options.values_count) == node.node().inputs.size(),
          "it has the wrong number of inputs");
  const quoin_value axis = node.integers({options.axis});
  Values parts;
  for (size_t place = 0; place < node.node().inputs.size(); ++place) {
    parts.push_back(node.add(reshape_of(QUOIN_RESHAPE_UNSQUEEZE), {node.copied_input(place), axis},
                             node.temporary_like(node.input_tensor(place))));
  }
  node.add(along(options.axis, QUOIN_OP_CONCAT), parts, node.output(0, kMovable));
}

void lower_pad(Lowering& node) {
  node.add(operation_of(QUOIN_OP_PAD),
           {node.copied_input(), node.integers(read_pads(node)),
            node.has_input(2) ? node.copied_input(2) : QUOIN_NO_VALUE},
           node.output(0, kMovable));
}

void lower_mirror_pad(Lowering& node) {
  const auto mode = node.options<abi::MirrorMode>();
  const Dims pads = read_pads(node);
  const bool repeats_edge = mode == abi::kSymmetric &&
                            std::all_of(pads.begin(), pads.end(), [](auto n) { return n <= 1; });
  require(mode == abi::kReflect || repeats_edge, "its symmetric pads are wider than 1");
  quoin_operation pad = operation_of(QUOIN_OP_PAD);
  pad.as.pad = repeats_edge ? QUOIN_PAD_EDGE : QUOIN_PAD_REFLECT;
  node.add(pad, {node.copied_input(), node.integers(pads)}, node.output(0, kMovable));
}

void lower_broadcast_to(Lowering& node) {
  node.add(operation_of(QUOIN_OP_EXPAND), {node.copied_input(), node.argument(1)},
           node.output(0, kMovable));
}

void lower_fill(Lowering& node) {
  require(dims_of(node.input_tensor(1)).empty(), "its value is not a scalar");
  node.add(operation_of(QUOIN_OP_EXPAND), {node.copied_input(1), node.argument(0)},
           node.output(0, kMovable));
}

// Each axis gets a new one in front, which is expanded and then merged with it.
void lower_tile(Lowering& node) {
  const abi::Tensor& tensor = node.input_tensor();
  const Dims counts = node.constant_integers(1);
  require(!counts.empty(), "it lists no axes");
  Dims new_axes, expanded;
  for (const int64_t count : counts) {
    require(count >= 0, "a count is negative");
    if (count != 1) {
      new_axes.push_back(static_cast<int64_t>(expanded.size()));
      expanded.push_back(count);
    }
    expanded.push_back(1);
  }
  const quoin_value input =
      node.expect(node.copied_input(), tensor, Dims(counts.size(), QUOIN_OPEN));
  const auto step = [&](const quoin_operation& operation, quoin_value value, const Dims& list) {
    return node.add(operation, {value, node.integers(list)}, node.temporary_like(tensor));
  };
  const quoin_value repeated =
      new_axes.empty() ? input
                       : step(operation_of(QUOIN_OP_EXPAND),
                              step(reshape_of(QUOIN_RESHAPE_UNSQUEEZE), input, new_axes), expanded);
  const quoin_value shape = node.compute(
      QUOIN_TYPE_S64, binary_of(QUOIN_BINARY_MULTIPLY),
      {node.compute(QUOIN_TYPE_S64, operation_of(QUOIN_OP_SHAPE), {input}), node.integers(counts)});
  node.add(reshape_of(QUOIN_RESHAPE_TO), {repeated, shape}, node.output(0, kMovable));
}

// A part makes the assigned tensor the node's input, in place of the variable.
void lower_read_of_assigned(Lowering& node) {
  const quoin_value same = node.add(operation_of(QUOIN_OP_REINTERPRET), {node.input()},
                                    node.temporary_like(node.output_tensor()));
  node.add(reshape_of(QUOIN_RESHAPE_TO), {same, node.integers(node.node().first_output_dims)},
           node.output());
}

void lower_shape(Lowering& node) {
  node.add(operation_of(QUOIN_OP_SHAPE), {node.input()}, node.output(0, kIntegers));
}

void lower_range(Lowering& node) {
  node.add(operation_of(QUOIN_OP_RANGE), {node.argument(0), node.argument(1), node.argument(2)},
           node.output());
}

}  // namespace quoin_litert
