#include "graph/ir/interpret.h"

#include <cstring>

#include "graph/ir/moves.h"

namespace quoin::graph {
namespace {

class Interpreter {
 public:
  Interpreter(const Operation& operation, Shapes& shapes)
      : operation_(operation), shapes_(shapes) {}

  // Dense elements, or a view of them.
  Operand operand(const Value* value) const { return view(value, dense(value)); }
  Operand view(const Value* value, const Tensor& tensor) const {
    auto* data = static_cast<char*>(const_cast<void*>(shapes_.list(value).data));
    return {tensor, tensor.count() == 0
                        ? data
                        : data + tensor.offset * static_cast<int64_t>(size_of(tensor.type))};
  }
  Tensor dense(const Value* value) const {
    return Tensor::dense(value->type(), shapes_.dims(value));
  }

  void run() const {
    const Value* input = operation_.inputs[0];
    const Value* output = operation_.outputs[0];
    switch (operation_.kind) {
      case QUOIN_OP_SHAPE:
        return write([&](int64_t i) { return shapes_.dims(input)[i]; });
      case QUOIN_OP_RANGE:
        return count_up();
      case QUOIN_OP_RESHAPE:
      case QUOIN_OP_REINTERPRET:
        return copy_elements(view(input, dense(output)), operand(output));
      case QUOIN_OP_TRANSPOSE:
      case QUOIN_OP_SLICE:
      case QUOIN_OP_EXPAND:
        return copy_elements(view(input, view_of(operation_, dense(input), shapes_)),
                             operand(output));
      case QUOIN_OP_SPLIT:
        return for_each_part(operation_, dense(input), shapes_, [&](size_t i, const Tensor& part) {
          copy_elements(view(input, part), operand(operation_.outputs[i]));
        });
      case QUOIN_OP_CONCAT:
        return for_each_part(operation_, dense(output), shapes_, [&](size_t i, const Tensor& part) {
          copy_elements(operand(operation_.inputs[i]), view(output, part));
        });
      case QUOIN_OP_GATHER:
        return gather();
      default:
        return compute();
    }
  }

 private:
  template <typename Element>
  void write(Element element) const {
    const Operand output = operand(operation_.outputs[0]);
    for (int64_t i = 0; i < output.tensor.count(); ++i) {
      if (output.tensor.type == QUOIN_TYPE_S64) {
        static_cast<int64_t*>(output.data)[i] = element(i);
      } else {
        static_cast<int32_t*>(output.data)[i] = static_cast<int32_t>(element(i));
      }
    }
  }

  void count_up() const {
    const List start = shapes_.list(operation_.inputs[0]);
    const List step = shapes_.list(operation_.inputs[2]);
    if (is_index(start.type)) {
      return write([&](int64_t i) {
        return static_cast<int64_t>(start[0] + static_cast<uint64_t>(i) * step[0]);
      });
    }
    // By repeated addition, whose rounding is part of the definition.
    const Operand output = operand(operation_.outputs[0]);
    float next = start.real(0);
    for (int64_t i = 0; i < output.tensor.count(); ++i, next += step.real(0)) {
      static_cast<float*>(output.data)[i] = next;
    }
  }

  void gather() const {
    const Value* input = operation_.inputs[0];
    const Dims& dims = shapes_.dims(input);
    const List indices = shapes_.list(operation_.inputs[1]);
    const size_t axis = to_axis(operation_.as.axis, dims.size());
    const size_t bytes = static_cast<size_t>(product(dims, axis + 1)) * size_of(input->type());
    const auto rows = static_cast<size_t>(dims[axis]);
    const auto* from = static_cast<const char*>(operand(input).data);
    auto* to = static_cast<char*>(operand(operation_.outputs[0]).data);
    for (int64_t table = 0; table < product(dims, 0, axis); ++table, from += rows * bytes) {
      for (size_t i = 0; i < indices.size; ++i) {
        require(indices[i] >= -dims[axis] && indices[i] < dims[axis], "an index is out of range");
        to = std::copy_n(from + to_axis(indices[i], rows) * bytes, bytes, to);
      }
    }
  }

  void compute() const {
    const Operand output = operand(operation_.outputs[0]);
    Tensor tensors[4] = {output.tensor};
    void* data[4] = {output.data};
    for (size_t i = 0; i < operation_.inputs.size(); ++i) {
      const Operand input = operand(operation_.inputs[i]);
      tensors[i + 1] = broadcast_to(input.tensor, output.tensor.dims);
      data[i + 1] = input.data;
    }
    compute_elementwise(operation_, tensors, data);
  }

  const Operation& operation_;
  Shapes& shapes_;
};

}  // namespace

bool can_interpret(const Operation& operation) {
  if (operation.kind == QUOIN_OP_SHAPE || operation.kind == QUOIN_OP_RANGE) return true;
  if (operation.kind == QUOIN_OP_REINTERPRET) return !is_4bit(operation.inputs[0]->type());
  if (!operation.is_move()) return can_compute_elementwise(operation);
  const auto keeps_bits = [&](const Value* value) {
    return same_encoding(*value, *operation.inputs[0]) && !is_4bit(value->type());
  };
  const auto data_end = operation.inputs.begin() + static_cast<ptrdiff_t>(operation.data_inputs());
  return operation.kind != QUOIN_OP_PAD && operation.kind != QUOIN_OP_BLOCKS &&
         std::all_of(operation.inputs.begin(), data_end, keeps_bits) &&
         std::all_of(operation.outputs.begin(), operation.outputs.end(), keeps_bits);
}

void interpret(const Operation& operation, Shapes& shapes) {
  // Most arithmetic on shapes gives what it gave for the last token, and so disturbs no step.
  constexpr size_t kComparedBytes = 128;
  char before[kComparedBytes];
  std::vector<char>& first = shapes.elements[operation.outputs[0]->index];
  const size_t size = first.size();
  const bool compares = size <= kComparedBytes && operation.outputs.size() == 1;
  if (compares) std::copy(first.begin(), first.end(), before);

  for (const Value* output : operation.outputs) {
    shapes.elements[output->index].resize(shapes.tensors[output->index].bytes());
  }
  Interpreter(operation, shapes).run();
  if (compares && std::equal(first.begin(), first.end(), before, before + size)) return;
  for (const Value* output : operation.outputs) shapes.changed[output->index] = 1;
}

}  // namespace quoin::graph
