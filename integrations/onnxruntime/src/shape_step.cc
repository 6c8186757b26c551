// Shape, and arithmetic on the scalars and short vectors that come from it. Exporters write these
// between a tensor and its Reshape. On the host they would cut the graph in two there; here they
// are worked out while planning, and cost a run nothing. facts.cc says which values count as
// shapes.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "reshaping.h"
#include "step.h"

namespace quoin_ort {
namespace {

// Integers wrap, as they do on the host.
int64_t apply(const std::string& op, int64_t a, int64_t b) {
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  if (op == "Add") return static_cast<int64_t>(left + right);
  if (op == "Sub") return static_cast<int64_t>(left - right);
  if (op == "Mul") return static_cast<int64_t>(left * right);
  if (op == "Neg" || (op == "Div" && b == -1)) return static_cast<int64_t>(0 - left);
  if (op != "Div") return a;
  require(b != 0, "a size is divided by 0");
  return a / b;
}

double apply(const std::string& op, double a, double b) {
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (op == "Div") return a / b;
  if (op == "Neg") return -a;
  if (op == "Sqrt") return std::sqrt(a);
  if (op == "Floor") return std::floor(a);
  return op == "Ceil" ? std::ceil(a) : a;
}

template <typename Number>
std::vector<char> to_bytes(const std::vector<Number>& numbers, quoin_type type) {
  std::vector<char> bytes;
  const auto append = [&](auto element) {
    bytes.resize(bytes.size() + sizeof element);
    std::memcpy(&bytes[bytes.size() - sizeof element], &element, sizeof element);
  };
  for (const Number number : numbers) {
    if (type == QUOIN_TYPE_F32) {
      append(static_cast<float>(number));
    } else if (type == kBool) {
      append(number != 0);
    } else {
      if constexpr (std::is_floating_point_v<Number>) {
        require(std::fabs(number) < 0x1p63, "a size is not a number that an integer can hold");
      }
      const auto integer = static_cast<int64_t>(number);
      type == kInt64 ? append(integer) : append(static_cast<int32_t>(integer));
    }
  }
  return bytes;
}

class ShapeStep : public Step {
 public:
  explicit ShapeStep(const Node& node) : Step(node) {
    (node.op == "Shape" ? inputs : parameters) = node.inputs;
    outputs = {node.outputs[0]};
    role = Role::kShape;
    layouts = Layouts::kFree;
    reads = Strides::kAny;
  }

  void infer(Shapes& shapes) const override {
    if (!inputs.empty()) {
      const Dims& dims = shapes.dims(0);
      const auto [first, count] =
          slice_range(static_cast<int64_t>(dims.size()), node().integer("start", 0),
                      node().integer("end", INT64_MAX), 1);
      shapes.set_output(0, {count});
      shapes.set_elements(
          0, to_bytes(Dims(dims.begin() + first, dims.begin() + first + count), kInt64));
    } else if (parameters[node().op == "Where" ? 1 : 0]->type == QUOIN_TYPE_F32) {
      evaluate(shapes, &Shapes::reals);
    } else {
      evaluate(shapes, &Shapes::integers);
    }
  }

  void plan(Planner& planner) const override { planner.store_elements(0); }

 private:
  const Node& node() const { return *nodes[0]; }

  // An input, or in early opsets an attribute, with one element.
  int64_t argument(const Shapes& shapes, size_t index, const char* name, int64_t fallback) const {
    const Dims values = node().input(index) != nullptr ? shapes.integers(index)
                                                       : node().attribute(name, Dims{fallback});
    require(values.size() == 1, "a vector is sliced along several axes");
    return values[0];
  }

  template <typename Number>
  void evaluate(Shapes& shapes, std::vector<Number> (Shapes::*read)(size_t) const) const {
    const std::string& op = node().op;
    const std::vector<Number> first = (shapes.*read)(0);
    std::vector<Number> result;
    Dims dims = shapes.parameter_dims(0);
    require(dims.size() <= 1, "a shape tensor has several axes");
    if (op == "Gather") {
      for (const int64_t index : shapes.integers(1)) {
        result.push_back(first[to_axis(index, first.size())]);
      }
      dims = shapes.parameter_dims(1);
    } else if (op == "Slice") {
      const int64_t step = argument(shapes, 4, "steps", 1);
      const Range range =
          slice_range(static_cast<int64_t>(first.size()), argument(shapes, 1, "starts", 0),
                      argument(shapes, 2, "ends", 0), step);
      for (int64_t i = 0; i < range.count; ++i) result.push_back(first[range.first + i * step]);
      dims = {range.count};
    } else if (op == "Concat") {
      for (size_t i = 0; i < parameters.size(); ++i) {
        for (const Number number : (shapes.*read)(i)) result.push_back(number);
      }
      dims = {static_cast<int64_t>(result.size())};
    } else if (op == "Squeeze" || op == "Unsqueeze" || op == "Reshape") {
      result = first;
      dims = reshape_dims(node(), dims, node().input(1) != nullptr ? shapes.integers(1) : Dims());
    } else {
      std::vector<std::vector<Number>> operands;
      for (size_t i = 0; i < parameters.size(); ++i) {
        operands.push_back((shapes.*read)(i));
        dims = broadcast(dims, shapes.parameter_dims(i));
      }
      for (size_t i = 0; i < product(dims); ++i) result.push_back(element(operands, i));
    }
    shapes.set_output(0, dims);
    shapes.set_elements(0, to_bytes(result, outputs[0]->type));
  }

  template <typename Number>
  Number element(const std::vector<std::vector<Number>>& operands, size_t index) const {
    const auto at = [&](size_t i) { return operands[i][index % operands[i].size()]; };
    if (node().op == "Where") return at(at(0) != 0 ? 1 : 2);
    if (node().op == "Equal") return at(0) == at(1) ? 1 : 0;
    return apply(node().op, at(0), at(operands.size() - 1));
  }
};

const Matcher kMatcher(Round::kPattern,
                       {"Shape", "Gather", "Slice", "Concat", "Squeeze", "Unsqueeze", "Reshape",
                        "Identity", "Cast", "Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Floor",
                        "Ceil", "Equal", "Where"},
                       [](const Node& node, const Settings& /*settings*/) -> StepPointer {
                         if (!node.outputs[0]->is_shape) return nullptr;
                         return std::make_unique<ShapeStep>(node);
                       });

}  // namespace
}  // namespace quoin_ort
