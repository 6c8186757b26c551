#include "graph/ir/check.h"

#include <cmath>

namespace quoin::graph {
namespace {

void check_attributes(const Operation& operation) {
  const auto& as = operation.as;
  bool is_known = true;
  switch (operation.kind) {
    case QUOIN_OP_CONVOLUTION:
      is_known = as.convolution.input_rounding <= QUOIN_INPUT_BY_ROW;
      break;
    case QUOIN_OP_PRODUCT:
      is_known = as.product.input_rounding <= QUOIN_INPUT_BY_BLOCK;
      break;
    case QUOIN_OP_BINARY:
      is_known = as.binary <= QUOIN_BINARY_PRELU ||
                 (as.binary >= QUOIN_BINARY_POWER && as.binary <= QUOIN_BINARY_LESS_OR_EQUAL);
      break;
    case QUOIN_OP_FUNCTION:
      is_known = as.function.function == QUOIN_FUNCTION_IS_NAN ||
                 (as.function.function <= QUOIN_FUNCTION_RSQRT &&
                  as.function.function != QUOIN_FUNCTION_TABLE);
      break;
    case QUOIN_OP_POOL:
      is_known = as.pool.kernel[0] != 0;
      break;
    case QUOIN_OP_ARGMAX_POOL:
    case QUOIN_OP_UNPOOL:
      is_known = as.pool.window.layout == QUOIN_LAYOUT_NHWC && as.pool.kernel[2] == 0 &&
                 uint64_t{as.pool.kernel[0]} * as.pool.kernel[1] - 1 < 65536 &&
                 std::max(as.pool.window.dilations[0], as.pool.window.dilations[1]) <= 1;
      break;
    case QUOIN_OP_RESIZE:
      is_known = as.resize.aspect <= QUOIN_ASPECT_NOT_SMALLER && as.resize.step_bits <= 23;
      break;
    case QUOIN_OP_RESHAPE:
      is_known = as.reshape <= QUOIN_RESHAPE_FLATTEN;
      break;
    case QUOIN_OP_BLOCKS:
      is_known = as.blocks.layout <= QUOIN_LAYOUT_NCHW && as.blocks.size - 1 < 65536;
      break;
    case QUOIN_OP_GROUP_NORM:
      is_known = as.group_norm.layout <= QUOIN_LAYOUT_NCHW;
      break;
    case QUOIN_OP_ATTENTION:
      is_known = as.attention.length_kind <= QUOIN_LENGTH_LAST_INDEX;
      break;
    default:
      break;
  }
  require(is_known, "an attribute is out of range");
}

bool is_test(const Operation& operation) {
  return operation.kind == QUOIN_OP_BINARY ? operation.as.binary >= QUOIN_BINARY_EQUAL
                                           : operation.is_function(QUOIN_FUNCTION_IS_NAN);
}

// Reals mix freely. Integers and truths keep their type.
bool are_alike(const Value& a, const Value& b) {
  return a.is_real() ? b.is_real() : !b.is_real() && a.type() == b.type();
}

class TypeCheck {
 public:
  explicit TypeCheck(const Operation& operation)
      : operation_(operation), first_(*operation.inputs[0]), result_(*operation.outputs[0]) {}

  void run() const {
    for (size_t i = 0; i < operation_.inputs.size(); ++i) {
      const Value* input = operation_.inputs[i];
      if (input == nullptr) continue;
      support(input->type() != QUOIN_TYPE_NONE, "an input has a type that Quoin lacks");
      expect(input, accepts(i, *input));
    }
    for (size_t i = 0; i < operation_.outputs.size(); ++i) {
      const Value* output = operation_.outputs[i];
      if (output == nullptr) continue;
      support(output->type() != QUOIN_TYPE_NONE, "an output has a type that Quoin lacks");
      expect(output, gives(i, *output));
    }
    require(operation_.clamp.is_open() || result_.is_real(), "only reals can be clamped");
  }

 private:
  static void expect(const Value* value, bool fits) {
    if (fits) return;
    const std::string cause = " has the type " + std::string(name_of(value->type()));
    fail(QUOIN_INVALID_ARGUMENT, (value->describe() + cause + ", which does not fit").c_str());
  }

  bool accepts(size_t i, const Value& input) const {
    const bool is_integers = is_index(input.type()) && !input.is_real();
    if (operation_.kind == QUOIN_OP_RANGE) {
      return input.type() == result_.type() && (is_integers || input.is_f32());
    }
    if (operation_.kind == QUOIN_OP_RESIZE && i == 1) return input.is_f32();
    if (operation_.is_list(i)) return is_integers;
    switch (operation_.kind) {
      case QUOIN_OP_CONVOLUTION:
      case QUOIN_OP_PRODUCT:
        if (i == kZeroPoint) return first_.is_uniform_codes() && input.type() == first_.type();
        if (i == kScale) return first_.is_uniform_codes() && input.is_f32();
        return input.is_real() || (i == kBias && input.type() == QUOIN_TYPE_S32);
      case QUOIN_OP_SELECT:
        return i == 0 ? input.type() == QUOIN_TYPE_BOOL : are_alike(input, result_);
      case QUOIN_OP_GATHER:
        return i == 0 || is_integers;
      case QUOIN_OP_UNPOOL:
        return i == 0 ? input.is_real() : is_integers && input.type() == QUOIN_TYPE_S32;
      case QUOIN_OP_ROTARY:
        return i == 3 ? is_integers : input.is_real();
      case QUOIN_OP_ATTENTION:
        if (i == QUOIN_ATTENTION_PADDING) return is_integers && input.type() == QUOIN_TYPE_S32;
        return i == QUOIN_ATTENTION_LENGTHS || i == QUOIN_ATTENTION_POSITIONS ? is_integers
                                                                              : input.is_real();
      default:
        const bool takes_any = operation_.is_move() || operation_.is_elementwise() ||
                               operation_.kind == QUOIN_OP_SHAPE;
        return takes_any ? are_alike(input, first_) : input.is_real();
    }
  }

  bool gives(size_t i, const Value& output) const {
    const bool is_integers = is_index(output.type()) && !output.is_real();
    if (output.type() == QUOIN_TYPE_S32 && !is_integers)
      return operation_.kind == QUOIN_OP_REINTERPRET;
    if (is_test(operation_)) return output.type() == QUOIN_TYPE_BOOL;
    switch (operation_.kind) {
      case QUOIN_OP_CONVOLUTION:
      case QUOIN_OP_PRODUCT:
        return output.is_real() || output.type() == QUOIN_TYPE_S32;
      case QUOIN_OP_CONVERT:
      case QUOIN_OP_SELECT:
      case QUOIN_OP_RANGE:
        return true;
      case QUOIN_OP_REINTERPRET:
        return output.type() == first_.type();
      case QUOIN_OP_QUANTIZE_DYNAMIC:
        return output.grid == nullptr &&
               output.encoding == Encoding{i == 1 ? QUOIN_TYPE_F32 : QUOIN_TYPE_U8};
      case QUOIN_OP_ARGMAX_POOL:
        return i == 0 ? output.is_real() : output.type() == QUOIN_TYPE_S32;
      case QUOIN_OP_SHAPE:
        return is_integers;
      default:
        return are_alike(output, first_);
    }
  }

  const Operation& operation_;
  const Value& first_;
  const Value& result_;
};

}  // namespace

void check_form(const Operation& operation) {
  if (operation.kind == QUOIN_OP_HOST) return;
  const Kind& kind = kind_of(operation.kind);
  const std::vector<Value*>& inputs = operation.inputs;
  const std::vector<Value*>& outputs = operation.outputs;
  const auto all_given = [](const std::vector<Value*>& values, size_t count) {
    return values.size() >= count &&
           std::count(values.begin(), values.begin() + static_cast<ptrdiff_t>(count), nullptr) == 0;
  };
  const bool needs_all = kind.most_outputs == Kind::kAny ||
                         operation.kind == QUOIN_OP_QUANTIZE_DYNAMIC ||
                         operation.kind == QUOIN_OP_ARGMAX_POOL;
  require(all_given(inputs, std::max<size_t>(kind.least_inputs, operation.data_inputs())),
          "an input is missing");
  require(!outputs.empty() && all_given(outputs, needs_all ? outputs.size() : 1),
          "an output is missing");
  require((kind.most_inputs == Kind::kAny || inputs.size() == kind.most_inputs) &&
              (kind.most_outputs == Kind::kAny || outputs.size() == kind.most_outputs) &&
              (operation.kind != QUOIN_OP_PRODUCT || inputs[kOutputSize] == nullptr),
          "there are too many inputs or outputs");
  if (operation.kind == QUOIN_OP_ATTENTION) {
    const auto are_paired = [&](size_t first) {
      return (inputs[first] == nullptr) == (inputs[first + 1] == nullptr);
    };
    const bool stacks = operation.as.attention.stacks_cache != 0;
    require(are_paired(QUOIN_ATTENTION_KEY) && are_paired(QUOIN_ATTENTION_COSINES) &&
                (stacks ? inputs[QUOIN_ATTENTION_PAST_VALUE] == nullptr && outputs[2] == nullptr
                        : are_paired(QUOIN_ATTENTION_PAST_KEY)),
            "keys and values, or cosines and sines, do not come in pairs");
  }
  const bool may_clamp =
      operation.kind >= QUOIN_OP_CONVOLUTION && operation.kind <= QUOIN_OP_FUNCTION;
  require(operation.clamp.min <= operation.clamp.max && (may_clamp || operation.clamp.is_open()),
          "the clamp is out of order, or this kind takes none");
  check_attributes(operation);
}

void check_types(const Operation& operation) {
  support(operation.kind != QUOIN_OP_HOST, "only a host can run it");
  TypeCheck(operation).run();
}

}  // namespace quoin::graph
