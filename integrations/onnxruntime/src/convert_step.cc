// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear on their own.
#include <quoin/convert.h>

#include "stage.h"

namespace quoin_ort {
namespace {

class ConvertStep : public Step {
 public:
  ConvertStep(const Node& node, const Settings& settings) : Step(node) {
    inputs = {node.inputs[0]};
    outputs = node.outputs;
    desc_.input_type = inputs[0]->type;
    desc_.output_type = outputs[0]->type;
    if (node.op == "DynamicQuantizeLinear") {
      desc_.flags = QUOIN_FLAG_DYNAMIC;
      call(quoin_convert_check, settings.context, &desc_);
    } else {
      given_ = read_quantized(node);
      for (const quoin_quantization& each : given_.parameters) {
        desc_.quantization = each;
        call(quoin_convert_check, settings.context, &desc_);
      }
      if (per_axis()) desc_.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
    }
    if (!per_axis()) layouts = Layouts::kSame;
    stage_.a = {desc_.input_type, desc_.quantization};
    stage_.output = {desc_.output_type, desc_.quantization};
  }

  const Stage* stage() const override { return desc_.flags == 0 ? &stage_ : nullptr; }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_convert_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, shapes.dims(0));
    for (size_t i = 1; i < outputs.size(); ++i) shapes.set_output(i, {});
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    auto row_start = input.dims.begin();
    if (per_axis()) {
      row_start += static_cast<ptrdiff_t>(to_axis(given_.axis, input.rank())) + 1;
      require(static_cast<size_t>(row_start[-1]) == given_.parameters.size(),
              "the scales do not fit their axis");
    }
    quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
    sizes.rows = product(input.dims.begin(), row_start);
    sizes.channels = product(row_start, input.dims.end());
    quoin_operator* op = planner.reshape(op_.get(), quoin_convert_reshape, sizes);

    const bool dynamic = desc_.flags == QUOIN_FLAG_DYNAMIC;
    const Tensor* scale = dynamic ? &planner.output(1) : nullptr;
    const Tensor* zero_point = dynamic ? &planner.output(2) : nullptr;
    planner.add([this, op, &input, &output, scale, zero_point](const Frame& frame) {
      quoin_quantization computed = {0, 1.0f};
      quoin_convert_buffers buffers = QUOIN_CONVERT_BUFFERS_INIT;
      buffers.input = frame.data(input);
      buffers.output = frame.data(output);
      if (scale != nullptr) buffers.computed = &computed;
      if (per_axis()) {
        buffers.given = given_.parameters.data();
        buffers.given_count = given_.parameters.size();
      }
      frame.execute(op, quoin_convert_setup, buffers);
      if (scale == nullptr) return;
      *frame.data<float>(*scale) = computed.scale;
      *frame.data<uint8_t>(*zero_point) = static_cast<uint8_t>(computed.zero_point);
    });
  }

 private:
  bool per_axis() const { return given_.parameters.size() > 1; }

  Quantized given_;
  Stage stage_ = Stage::of_function(QUOIN_FUNCTION_IDENTITY);
  quoin_convert_desc desc_ = QUOIN_CONVERT_DESC_INIT;
  Operator op_ = no_operator();
};

const Matcher kMatcher(Round::kConversion,
                       {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"},
                       construct<ConvertStep>);

}  // namespace
}  // namespace quoin_ort
