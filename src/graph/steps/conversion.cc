// Quantizing, dequantizing, and the other changes of type.
#include "graph/steps/conversion.h"

#include <quoin/convert.h>

namespace quoin::graph {
namespace {

// Between F32 and either 8-bit codes or F16.
class ConvertStep final : public Step {
 public:
  ConvertStep(const Operation& its_operation, const Settings& settings)
      : Step(its_operation),
        codes_(*(operation.inputs[0]->is_f32() ? operation.outputs : operation.inputs)[0]) {
    support(!codes_.is_blockwise(), "the quantization is blockwise");
    desc_.input_type = operation.inputs[0]->type();
    desc_.output_type = operation.outputs[0]->type();
    for (size_t i = 0; i < codes_.parameter_count(); ++i) {
      desc_.quantization = given_.emplace_back(codes_.parameters(i));
      call(quoin_convert_check, settings.context, &desc_);
    }
    if (codes_.grid != nullptr) desc_.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_convert_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    const bool last = codes_.grid == nullptr && planner.output().channels_last;
    const Tensor from = planner.fitted(planner.input(0), Strides::kDense, last);
    const Tensor to = planner.staged(planner.output(), Strides::kDense, last);
    const size_t cut = codes_.grid != nullptr ? to_axis(codes_.grid->axis, from.rank()) + 1 : 0;
    quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
    sizes.rows = product(from.dims, 0, cut);
    sizes.channels = product(from.dims, cut);
    planner.launch(op_, quoin_convert_reshape, sizes, quoin_convert_setup, Repeat::kIfMoved,
                   [this, from, to](const Frame& frame, auto& buffers) {
                     buffers.input = frame.data(from);
                     buffers.output = frame.data(to);
                     if (codes_.grid == nullptr) return;
                     buffers.given = given_.data();
                     buffers.given_count = given_.size();
                   });
  }

 private:
  const Value& codes_;
  std::vector<quoin_quantization> given_;
  quoin_convert_desc desc_ = QUOIN_CONVERT_DESC_INIT;
  Operator op_;
};

class DynamicQuantizationStep final : public Step {
 public:
  explicit DynamicQuantizationStep(const Operation& its_operation) : Step(its_operation) {
    support(operation.inputs[0]->is_f32(), "the input is not F32");
  }

  void create(const Settings& settings) override { op_ = create_dynamic_quantizer(settings); }

  void plan(Planner& planner) const override {
    const bool last = planner.output().channels_last;
    const Tensor from = planner.fitted(planner.input(0), Strides::kDense, last);
    plan_dynamic_quantization(planner, op_, from, planner.output(), planner.output(1),
                              planner.output(2));
  }

 private:
  Operator op_;
};

}  // namespace

Operator create_dynamic_quantizer(const Settings& settings) {
  quoin_convert_desc desc = QUOIN_CONVERT_DESC_INIT;
  desc.input_type = QUOIN_TYPE_F32;
  desc.output_type = QUOIN_TYPE_U8;
  desc.flags = QUOIN_FLAG_DYNAMIC;
  return create_operator(quoin_convert_create, settings, desc);
}

void plan_dynamic_quantization(Planner& planner, const Operator& op, const Tensor& from,
                               const Tensor& to, const Tensor& scale, const Tensor& zero_point) {
  quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
  sizes.channels = from.count();
  planner.add([=, copy = planner.reshape(op, quoin_convert_reshape, sizes)](const Frame& frame) {
    quoin_quantization computed = {0, 1.0F};
    quoin_convert_buffers buffers = QUOIN_CONVERT_BUFFERS_INIT;
    buffers.input = frame.data(from);
    buffers.output = frame.data(to);
    buffers.computed = &computed;
    frame.set_up(copy, quoin_convert_setup, buffers);
    frame.run(copy);
    *frame.data<float>(scale) = computed.scale;
    *frame.data<uint8_t>(zero_point) = static_cast<uint8_t>(computed.zero_point);
  });
}

StepPointer make_conversion(const Operation& operation, const Settings& settings) {
  const Value& from = *operation.inputs[0];
  const Value& to = *operation.outputs[0];
  if (same_encoding(from, to)) return make_view(operation, settings);
  if (!from.is_real() || !to.is_real() || from.type() == QUOIN_TYPE_S32) {
    return make_plain_loops(operation, settings);
  }
  if (!from.is_f32() && !to.is_f32()) return make_elementwise(operation, settings);
  return std::make_unique<ConvertStep>(operation, settings);
}

StepPointer make_dynamic_quantization(const Operation& operation, const Settings& /*settings*/) {
  return std::make_unique<DynamicQuantizationStep>(operation);
}

}  // namespace quoin::graph
