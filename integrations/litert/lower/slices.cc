// Operators that take parts of a tensor.
#include <algorithm>
#include <numeric>
#include <utility>

#include "operators.h"

namespace quoin_litert {
namespace {

constexpr int64_t kFarEnd = INT32_MAX;

bool has_bit(int mask, size_t index) { return (static_cast<unsigned>(mask) >> index & 1) != 0; }

size_t length_of_list(Lowering& node, size_t place) {
  const Dims dims = declared_dims_of(node.input_tensor(place));
  require(dims.size() == 1 && dims[0] >= 1 && dims[0] <= QUOIN_GRAPH_MAX_RANK,
          "its bounds are not short lists");
  return dims[0];
}

// STRIDED_SLICE's lists, which have an item for each term of a Python subscript, by axis instead.
struct Subscript {
  Dims starts, ends, axes, steps;
  Dims dropped;  // Axes of the input.
  Dims added;    // Axes of the output.
};

Subscript read_subscript(const abi::StridedSliceParams& options, const Dims& starts,
                         const Dims& ends, const Dims& steps) {
  const size_t count = steps.size();
  size_t ellipsis = 0;
  while (ellipsis < count && !has_bit(options.ellipsis_mask, ellipsis)) ++ellipsis;
  Subscript result;
  const auto read_term = [&](size_t i, int64_t& from, int64_t& to, int direction) {
    require(!has_bit(options.ellipsis_mask, i), "it has more than one ellipsis");
    if (has_bit(options.new_axis_mask, i)) {
      require(!has_bit(options.shrink_axis_mask, i), "it both adds and drops an axis");
      result.added.push_back(std::exchange(to, to + direction));
      return;
    }
    const int64_t start = has_bit(options.begin_mask, i) ? (steps[i] > 0 ? 0 : -1) : starts[i];
    int64_t end = has_bit(options.end_mask, i) ? kFarEnd : std::min(ends[i], kFarEnd - 1);
    if (has_bit(options.shrink_axis_mask, i)) {
      require(steps[i] > 0, "it drops an axis that it reverses");
      end = start == -1 ? kFarEnd : start + 1;
      result.dropped.push_back(from);
    } else {
      to += direction;
    }
    result.starts.push_back(start);
    result.ends.push_back(end);
    result.steps.push_back(steps[i]);
    result.axes.push_back(std::exchange(from, from + direction));
  };
  // Terms after the ellipsis count from the last axis.
  int64_t from = 0, to = 0;
  for (size_t i = 0; i < ellipsis; ++i) read_term(i, from, to, 1);
  from = to = -1;
  for (size_t i = count - 1; i > ellipsis; --i) read_term(i, from, to, -1);
  return result;
}

// Going backwards from before the first element, LiteRT takes nothing and Quoin takes that element.
void require_starts_inside(const Subscript& terms) {
  for (size_t i = 0; i < terms.steps.size(); ++i) {
    require(terms.steps[i] > 0 || terms.starts[i] >= -1,
            "it goes backwards from a start that counts from the end");
  }
}

// The list at `place`, with `otherwise` wherever `mask` has a bit.
quoin_value masked(Lowering& node, size_t place, int mask, int64_t otherwise) {
  Dims bits(length_of_list(node, place));
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = has_bit(mask, i);
  const quoin_type type = quoin_type_of(node.input_tensor(place).type);
  return node.compute(
      type, operation_of(QUOIN_OP_SELECT),
      {node.integers(bits, QUOIN_TYPE_BOOL), node.integer(otherwise, type), node.argument(place)});
}

// Each output holds the codes of the input at `place`.
Values parts_of(Lowering& node, size_t place, int count) {
  require(static_cast<size_t>(count) == node.node().outputs.size(),
          "it has the wrong number of outputs");
  Values parts;
  for (int i = 0; i < count; ++i) {
    node.copied_input(place, i);
    parts.push_back(node.output(i, kMovable));
  }
  return parts;
}

// Quoin's split lets a last part be smaller, where LiteRT's fails.
void require_equal_parts(Lowering& node, size_t place, int axis, size_t count) {
  const Dims dims = node.likely_dims(place).value_or(Dims());
  const auto index = static_cast<size_t>(axis < 0 ? axis + static_cast<int>(dims.size()) : axis);
  require(index >= dims.size() || dims[index] == QUOIN_OPEN || dims[index] % count == 0,
          "its parts cannot be equal");
}

}  // namespace

void lower_slice(Lowering& node) {
  const size_t rank = length_of_list(node, 1);
  require(length_of_list(node, 2) == rank, "its lists differ in length");
  Dims sizes = node.is_constant(2) ? node.constant_integers(2) : Dims(rank, QUOIN_OPEN);
  require(*std::min_element(sizes.begin(), sizes.end()) >= -1, "a size is negative");
  if (node.is_constant(1)) {
    const Dims starts = node.constant_integers(1);
    require(*std::min_element(starts.begin(), starts.end()) >= 0, "a start is negative");
  }
  const auto wide = [&](const quoin_operation& operation, const Values& inputs) {
    return node.compute(QUOIN_TYPE_S64, operation, inputs);
  };
  const quoin_value starts = wide(operation_of(QUOIN_OP_CONVERT), {node.argument(1)});
  const quoin_value lengths = wide(operation_of(QUOIN_OP_CONVERT), {node.argument(2)});
  const quoin_value takes_rest = node.compute(QUOIN_TYPE_BOOL, binary_of(QUOIN_BINARY_EQUAL),
                                              {lengths, node.integer(-1, QUOIN_TYPE_S64)});
  const quoin_value ends =
      wide(operation_of(QUOIN_OP_SELECT), {takes_rest, node.integer(kFarEnd, QUOIN_TYPE_S64),
                                           wide(binary_of(QUOIN_BINARY_ADD), {starts, lengths})});
  const abi::Tensor& tensor = node.input_tensor();
  const quoin_value part =
      node.add(operation_of(QUOIN_OP_SLICE), {node.copied_input(), starts, ends},
               node.temporary_like(tensor));
  // Quoin clamps a slice that passes the end, where LiteRT fails. A size of -1 is QUOIN_OPEN.
  node.add(operation_of(QUOIN_OP_CONVERT), {node.expect(part, tensor, sizes)},
           node.output(0, kMovable));
}

void lower_strided_slice(Lowering& node) {
  const auto& options = node.options<abi::StridedSliceParams>();
  require(!options.offset, "its ends are offsets");
  const size_t count = length_of_list(node, 3);
  require(length_of_list(node, 1) == count && length_of_list(node, 2) == count,
          "its lists differ in length");
  const Dims steps = node.constant_integers(3);
  require(std::count(steps.begin(), steps.end(), 0) == 0, "a stride is 0");
  quoin_value value = node.copied_input();
  const quoin_value output = node.output(0, kMovable);
  if (!node.is_constant(1) || !node.is_constant(2)) {
    require((options.ellipsis_mask | options.new_axis_mask | options.shrink_axis_mask) == 0 &&
                *std::min_element(steps.begin(), steps.end()) > 0,
            "its bounds are not constant, and it adds, drops, skips or reverses axes");
    node.add(operation_of(QUOIN_OP_SLICE),
             {value, masked(node, 1, options.begin_mask, 0),
              masked(node, 2, options.end_mask, kFarEnd), QUOIN_NO_VALUE, node.integers(steps)},
             output);
    return;
  }
  const Subscript terms =
      read_subscript(options, node.constant_integers(1), node.constant_integers(2), steps);
  require_starts_inside(terms);
  const auto apply = [&](const quoin_operation& operation, const std::vector<Dims>& lists) {
    if (lists[0].empty()) return;
    Values inputs = {value};
    for (const Dims& list : lists) inputs.push_back(node.integers(list));
    value = node.add(operation, inputs, node.temporary_like(node.input_tensor()));
  };
  apply(operation_of(QUOIN_OP_SLICE), {terms.starts, terms.ends, terms.axes, terms.steps});
  apply(reshape_of(QUOIN_RESHAPE_SQUEEZE), {terms.dropped});
  apply(reshape_of(QUOIN_RESHAPE_UNSQUEEZE), {terms.added});
  node.add(operation_of(QUOIN_OP_CONVERT), {value}, output);
}

void lower_reverse(Lowering& node) {
  const Dims axes = node.constant_integers(1);
  require(!axes.empty(), "it lists no axes");
  const quoin_value backwards = node.integers(Dims(axes.size(), -1));
  node.add(operation_of(QUOIN_OP_SLICE),
           {node.copied_input(), backwards, node.integers(Dims(axes.size(), kFarEnd)),
            node.integers(axes), backwards},
           node.output(0, kMovable));
}

void lower_split(Lowering& node) {
  const int axis = node.constant_integer(0);
  const Values parts = parts_of(node, 1, node.options<int>());
  require_equal_parts(node, 1, axis, parts.size());
  node.add_with_outputs(along(axis, QUOIN_OP_SPLIT), {node.copied_input(1)}, parts);
}

void lower_split_v(Lowering& node) {
  const int axis = node.constant_integer(2);
  const Values parts = parts_of(node, 0, node.options<int>());
  const Dims sizes = node.constant_integers(1);
  require(sizes.size() == parts.size(), "it does not have a size for each output");
  quoin_value list = node.integers(sizes);
  const auto rest = std::find(sizes.begin(), sizes.end(), -1);
  if (rest != sizes.end()) {  // Add to that -1 what the sum of all the sizes lacks.
    const auto compute = [&](const quoin_operation& operation, const Values& inputs) {
      return node.compute(QUOIN_TYPE_S64, operation, inputs);
    };
    const quoin_value length =
        compute(along(0, QUOIN_OP_GATHER),
                {compute(operation_of(QUOIN_OP_SHAPE), {node.input()}), node.integers({axis})});
    const quoin_value lack =
        compute(binary_of(QUOIN_BINARY_SUBTRACT),
                {length, node.integers({std::accumulate(sizes.begin(), sizes.end(), int64_t{0})})});
    Dims place(sizes.size());
    place[rest - sizes.begin()] = 1;
    list = compute(binary_of(QUOIN_BINARY_ADD),
                   {list, compute(binary_of(QUOIN_BINARY_MULTIPLY), {lack, node.integers(place)})});
  }
  node.add_with_outputs(along(axis, QUOIN_OP_SPLIT), {node.input(), list}, parts);
}

void lower_unpack(Lowering& node) {
  const auto& options = node.options<abi::PackParams>();
  const Values outputs = parts_of(node, 0, options.values_count);
  const quoin_value axis = node.integers({options.axis});
  Values parts;
  for (const quoin_value output : outputs) {
    parts.push_back(node.temporary_like(node.input_tensor()));
    node.add(reshape_of(QUOIN_RESHAPE_SQUEEZE), {parts.back(), axis}, output);
  }
  node.add_with_outputs(along(options.axis, QUOIN_OP_SPLIT), {node.input()}, parts);
}

// LiteRT fails on a negative index, which Quoin would count from the end. So lookups stay with it.
void lower_gather(Lowering& node) {
  const auto& options = node.options<abi::GatherParams>();
  require(options.batch_dims == 0, "it has batch axes");
  const quoin_value indices = node.argument(1);
  if (node.is_constant(1)) {
    for (const int64_t index : node.constant_integers(1))
      require(index >= 0, "an index is negative");
  }
  node.add(along(options.axis, QUOIN_OP_GATHER), {node.copied_input(), indices},
           node.output(0, kMovable));
}

}  // namespace quoin_litert
