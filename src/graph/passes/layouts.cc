// Keeps pictures whose channels are axis 1 with those channels last in memory, as convolutions
// like.
//
// This cannot change a result, since each step copies an operand that does not lie as it needs. The
// pass makes such copies few, and shares those that remain.
#include "graph/ir/interpret.h"
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// Where an operation wants axis 1 of its tensors.
enum class Wish {
  kInOrder,  // Where the graph has it.
  kSame,     // The outputs and the inputs of output 0's rank agree. Other inputs are in order.
  kLast,     // Input 0 and the output may each be either way, but last is faster. Post-operations'
             // operands follow the output.
  kNone,     // It goes by strides alone, so its outputs are as their readers prefer.
};

Wish wish_of(const Operation& operation) {
  const auto if_nchw = [](quoin_layout layout, Wish wish) {
    return layout == QUOIN_LAYOUT_NCHW ? wish : Wish::kInOrder;
  };
  const auto same_if = [](bool condition) { return condition ? Wish::kSame : Wish::kInOrder; };
  const auto& as = operation.as;
  switch (operation.kind) {
    case QUOIN_OP_CONVOLUTION:
      return if_nchw(as.convolution.window.layout, Wish::kLast);
    case QUOIN_OP_POOL:
      return if_nchw(as.pool.window.layout, same_if(as.pool.kernel[2] == 0));
    case QUOIN_OP_GROUP_NORM:
      return if_nchw(as.group_norm.layout, Wish::kSame);
    case QUOIN_OP_CONVERT:
      return same_if(operation.inputs[0]->grid == nullptr && operation.outputs[0]->grid == nullptr);
    case QUOIN_OP_REDUCE:
      return as.reduce.drops_axes != 0 ? Wish::kNone : Wish::kSame;
    case QUOIN_OP_SOFTMAX:
      return same_if(as.softmax.flattens == 0);
    case QUOIN_OP_GATHER:
      return operation.inputs[1]->is_constant() && operation.inputs[1]->count() == 1
                 ? Wish::kNone
                 : Wish::kInOrder;
    case QUOIN_OP_RESHAPE:
    case QUOIN_OP_TRANSPOSE:
    case QUOIN_OP_EXPAND:
    case QUOIN_OP_BLOCKS:
      return Wish::kNone;
    default:
      return same_if(operation.is_elementwise() || operation.is_move() ||
                     operation.kind == QUOIN_OP_RESIZE ||
                     operation.kind == QUOIN_OP_QUANTIZE_DYNAMIC);
  }
}

bool is_picture(const Value* value) {
  return value != nullptr && (value->dims.size() == 3 || value->dims.size() == 4);
}

// Whether an input should lie as the operation's outputs do.
bool is_tied(const Operation& operation, size_t input) {
  const Wish wish = wish_of(operation);
  const Value* value = operation.inputs[input];
  return (wish == Wish::kSame || (wish == Wish::kLast && input >= kLayerInputs)) &&
         is_picture(value) && value->dims.size() == operation.outputs[0]->dims.size();
}

bool takes_either(const Operation& operation, size_t input) {
  return wish_of(operation) == Wish::kNone ||
         (wish_of(operation) == Wish::kLast && input == kInput);
}

class Chooser {
 public:
  explicit Chooser(Graph& graph) : graph_(graph), twins_(graph.values().size()) {}

  void choose() {
    spread_forwards(find_wishes());
    retreat_from_the_ends();
    for_each_operation(graph_, [&](Operation& operation) { insert_copies(operation); });
  }

 private:
  static void set(const Operation& operation, bool last) {
    for (Value* output : operation.outputs) {
      if (output != nullptr) output->channels_last = last && is_picture(output);
    }
  }

  // By value: whether a convolution reads it, perhaps through others.
  std::vector<bool> find_wishes() {
    std::vector<bool> wished(twins_.size());
    for_each_operation_backwards(graph_, [&](const Operation& operation) {
      const auto is_wished = [&](const Value* value) {
        return value != nullptr && wished[value->index];
      };
      const bool passes_on =
          std::any_of(operation.outputs.begin(), operation.outputs.end(), is_wished);
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        if (wish_of(operation) == Wish::kLast ? i == kInput : passes_on && is_tied(operation, i)) {
          wished[operation.inputs[i]->index] = true;
        }
      }
    });
    return wished;
  }

  void spread_forwards(const std::vector<bool>& wished) {
    for_each_operation(graph_, [&](const Operation& operation) {
      const Value* output = operation.outputs[0];
      bool last = wish_of(operation) == Wish::kLast;
      if (wish_of(operation) == Wish::kNone) last = wished[output->index] && !output->escapes;
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        last = last || (is_tied(operation, i) && operation.inputs[i]->channels_last);
      }
      set(operation, last);
    });
  }

  // Where a result is wanted in order, the change is cheapest before the tensor grows, and cheaper
  // still inside a convolution.
  void retreat_from_the_ends() {
    std::vector<bool> wanted_in_order(twins_.size());
    std::vector<bool> wanted_last(twins_.size());
    for_each_operation_backwards(graph_, [&](const Operation& operation) {
      const Value& output = *operation.outputs[0];
      const bool widens = operation.inputs.size() == 1 && wish_of(operation) == Wish::kSame &&
                          size_of(operation.inputs[0]->type()) < size_of(output.type());
      const bool is_last_resize = operation.kind == QUOIN_OP_RESIZE && reaches_the_end(output);
      if ((wanted_in_order[output.index] || output.escapes) && !wanted_last[output.index] &&
          (widens || is_last_resize || wish_of(operation) == Wish::kLast)) {
        set(operation, false);
      }
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        if (operation.inputs[i] == nullptr || wish_of(operation) == Wish::kNone) continue;
        const bool last =
            takes_either(operation, i) || (is_tied(operation, i) && output.channels_last);
        (last ? wanted_last : wanted_in_order)[operation.inputs[i]->index] = true;
      }
    });
  }

  static bool reaches_the_end(const Value& value) {
    const bool is_converted =
        value.uses == 1 && value.reader != nullptr && value.reader->kind == QUOIN_OP_CONVERT;
    return (is_converted ? *value.reader->outputs[0] : value).escapes;
  }

  Value* twin_of(Value* value, const Operation& reader) {
    Value*& twin = twins_[value->index];
    if (twin != nullptr) return twin;
    const bool is_known = value->is_constant();
    twin = is_known ? graph_.add_constant(*value, value->encoding)
                    : graph_.add_value(*value, value->encoding);
    twin->grid = value->grid;
    twin->channels_last = !value->channels_last;
    if (is_known) {
      copy_elements({Tensor::dense(value->type(), value->dims), const_cast<void*>(value->data)},
                    {Tensor::dense(value->type(), value->dims, true), twin->own_data.get()});
    } else {
      graph_.insert_conversion(value, twin, reader, &reader).kind = QUOIN_OP_REINTERPRET;
    }
    return twin;
  }

  void insert_copies(Operation& operation) {
    const bool is_last = operation.outputs[0]->channels_last;
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      Value* input = operation.inputs[i];
      if (input == nullptr) continue;
      Value* twin = twins_[input->index];
      if (takes_either(operation, i)) {
        if (twin != nullptr && twin->channels_last) Graph::set_input(operation, i, twin);
      } else if (input->channels_last != (is_last && is_tied(operation, i))) {
        Graph::set_input(operation, i, twin_of(input, operation));
      }
    }
    for (Value* output : operation.outputs) {
      if (output == nullptr || !output->escapes || !output->channels_last) continue;
      Value* outer = twins_[output->index] = graph_.replace_output(output, output->encoding);
      graph_.insert_conversion(output, outer, operation, graph_.after(operation)).kind =
          QUOIN_OP_REINTERPRET;
    }
  }

  Graph& graph_;
  std::vector<Value*> twins_;  // By value: the same tensor in the other layout.
};

}  // namespace

void choose_layouts(Graph& graph, const Settings& /*settings*/) { Chooser(graph).choose(); }

}  // namespace quoin::graph
