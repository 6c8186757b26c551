// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear on their own.
#include <quoin/convert.h>

#include "pattern.h"
#include "step.h"

namespace quoin_ort {
namespace {

class ConvertStep : public Step {
 public:
  ConvertStep(const Node& node, const quoin_context* context) : Step(node) {
    inputs = {node.inputs[0]};
    outputs = node.outputs;
    desc_.input_type = inputs[0]->type;
    desc_.output_type = outputs[0]->type;
    if (node.op == "DynamicQuantizeLinear") {
      desc_.flags = QUOIN_FLAG_DYNAMIC;
      call(quoin_convert_check, context, &desc_);
    } else {
      require(!inputs[0]->constant, "the input is constant");
      given_ = read_quantized(node);
      for (const quoin_quantization& parameters : given_.parameters) {
        desc_.quantization = parameters;
        call(quoin_convert_check, context, &desc_);
      }
      if (per_axis()) desc_.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
    }
    layouts = per_axis() ? Layouts::kOnnx : Layouts::kSame;
  }

  void create(const quoin_context* context) override {
    create_operator(quoin_convert_create, context, desc_);
  }

  void run(Frame& frame) const override {
    const Tensor& input = frame[inputs[0]];
    quoin_convert_buffers buffers = QUOIN_CONVERT_BUFFERS_INIT;
    auto row_start = input.dims.begin();
    if (per_axis()) {
      const auto rank = static_cast<int64_t>(input.dims.size());
      require(given_.axis >= -rank && given_.axis < rank, "axis is out of range");
      row_start += (given_.axis + rank) % rank + 1;
      buffers.given = given_.parameters.data();
      buffers.given_count = given_.parameters.size();
      require(static_cast<size_t>(row_start[-1]) == buffers.given_count,
              "the scales do not fit their axis");
    }
    quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
    sizes.rows = product(input.dims.begin(), row_start);
    sizes.channels = product(row_start, input.dims.end());
    const Operator op = clone();
    const quoin_plan plan = reshape(quoin_convert_reshape, op, sizes, frame);

    const bool dynamic = desc_.flags == QUOIN_FLAG_DYNAMIC;
    quoin_quantization computed = {0, 1.0f};
    buffers.input = input.data;
    buffers.output = frame.allocate(outputs[0], input.dims);
    if (dynamic) buffers.computed = &computed;
    frame.execute(op.get(), plan, quoin_convert_setup, buffers);
    if (dynamic) {
      *static_cast<float*>(frame.allocate(outputs[1], {})) = computed.scale;
      *static_cast<uint8_t*>(frame.allocate(outputs[2], {})) =
          static_cast<uint8_t>(computed.zero_point);
    }
  }

 private:
  bool per_axis() const { return given_.parameters.size() > 1; }

  Quantized given_;
  quoin_convert_desc desc_ = QUOIN_CONVERT_DESC_INIT;
};

}  // namespace

StepPointer match_convert(const Node& node, const quoin_context* context) {
  if (node.op != "QuantizeLinear" && node.op != "DequantizeLinear" &&
      node.op != "DynamicQuantizeLinear") {
    return nullptr;
  }
  return std::make_unique<ConvertStep>(node, context);
}

}  // namespace quoin_ort
