// Layer norm, RMS norm and group norm, as operations or as shortcuts.
#include <quoin/group_norm.h>

#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

class NormStep final : public Step {
 public:
  NormStep(const Operation& norm, const Settings& settings) : Step(norm) {
    require_f32(operation);
    desc_.function = operation.as.norm.function;
    desc_.epsilon = operation.as.norm.epsilon;
    desc_.plain_edges = 1;  // As the formula that a host would compute.
    call(quoin_norm_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_norm_create, settings, desc_);
    multiply_ = create_f32_binary(QUOIN_BINARY_MULTIPLY, settings);
    add_ = create_f32_binary(QUOIN_BINARY_ADD, settings);
  }

  bool may_overwrite(size_t input) const override { return input == kInput; }

  // The witnesses are the means, which keep their axes. If they have the input's shape with ones
  // for a row, they are the means of rows. If the output has its shape, nothing has stretched it.
  bool applies(const Shapes& shapes) const override {
    Dims dims = shapes.dims(operation.inputs[kInput]);
    const auto axes = static_cast<size_t>(-int64_t{operation.as.norm.axis});
    if (axes > dims.size() || shapes.dims(operation.outputs[0]) != dims) return false;
    std::fill(dims.end() - axes, dims.end(), 1);
    return std::all_of(operation.witnesses.begin(), operation.witnesses.end(),
                       [&](const Value* mean) { return shapes.dims(mean) == dims; });
  }

  void plan(Planner& planner) const override {
    const size_t axis = to_axis(operation.as.norm.axis, planner.output().rank());
    if (planner.output().count() == 0) return;
    const Tensor input = planner.fitted(planner.input(kInput), reads);
    const Tensor output = planner.staged(planner.output(), writes);
    const Dims row = input.dims.slice(axis, input.rank());
    const auto is_by_row = [&](size_t index) {
      return broadcasts_to(without_leading_ones(planner.input(index).dims), row);
    };
    // The operator's are the same for all rows. Others are applied afterwards.
    const bool fuses = is_by_row(kNormScale) && is_by_row(kNormBias);
    const Tensor scale = fuses ? spread(planner, kNormScale, row) : Tensor();
    const Tensor bias = fuses ? spread(planner, kNormBias, row) : Tensor();
    const Tensor input_bias = spread(planner, kInputBias, row);
    const Tensor residual = spread(planner, kResidual, input.dims);
    const Tensor sum = planner.staged(planner.output(1), writes);

    quoin_norm_sizes sizes = QUOIN_NORM_SIZES_INIT;
    sizes.shape = to_shape({product(input.dims, 0, axis), product(row)});
    if (residual) sizes.residual_shape = sizes.shape;
    planner.launch(op_, quoin_norm_reshape, sizes, quoin_norm_setup, Repeat::kIfMoved,
                   [=](const Frame& frame, auto& buffers) {
                     buffers.input = frame.data(input);
                     buffers.input_bias = frame.data(input_bias);
                     buffers.residual = frame.data(residual);
                     buffers.scale = frame.data(scale);
                     buffers.bias = frame.data(bias);
                     buffers.output = frame.data(output);
                     buffers.sum = frame.data(sum);
                   });
    for (const size_t index : {kNormScale, kNormBias}) {
      if (fuses || !planner.input(index)) continue;
      plan_stage(planner, index == kNormScale ? multiply_ : add_, output, planner.input(index),
                 output);
    }
  }

 private:
  // An input, if there is one, with an element for each of `dims`.
  static Tensor spread(Planner& planner, size_t index, const Dims& dims) {
    Tensor tensor = planner.input(index);
    if (!tensor) return tensor;
    while (tensor.rank() > dims.size() && tensor.dims[0] == 1) tensor = entry_of(tensor, 0);
    return planner.fitted(broadcast_to(tensor, dims), Strides::kDense);
  }

  quoin_norm_desc desc_ = QUOIN_NORM_DESC_INIT;
  Operator op_;
  Operator multiply_;
  Operator add_;
};

class GroupNormStep final : public Step {
 public:
  GroupNormStep(const Operation& norm, const Settings& settings) : Step(norm) {
    require_f32(operation);
    desc_.epsilon = operation.as.group_norm.epsilon;
    call(quoin_group_norm_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_group_norm_create, settings, desc_);
  }

  bool may_overwrite(size_t input) const override { return input == kInput; }

  // The witnesses are the input as [batch, groups, ...], and the normalized tensor back in the
  // input's shape. Row-major order then makes each group a run of whole channels.
  bool applies(const Shapes& shapes) const override {
    const Dims& dims = shapes.dims(operation.inputs[kInput]);
    const Dims& grouped = shapes.dims(operation.witnesses[0]);
    const int64_t groups = operation.as.group_norm.groups;
    if (dims.size() < 2 || grouped.size() < 2 || grouped[0] != dims[0] || grouped[1] != groups ||
        dims[1] % groups != 0 || shapes.dims(operation.witnesses[1]) != dims ||
        shapes.dims(operation.outputs[0]) != dims) {
      return false;
    }
    const auto is_by_channel = [&](const Value* factor) {
      if (factor == nullptr) return true;
      const Dims& own = shapes.dims(factor);
      return product(own) == dims[1] && own.size() + 1 >= dims.size() &&
             own.from_end(dims.size() - 1) == dims[1];
    };
    return is_by_channel(operation.inputs[kNormScale]) &&
           is_by_channel(operation.inputs[kNormBias]);
  }

  void plan(Planner& planner) const override {
    const quoin_layout layout = operation.as.group_norm.layout;
    require(planner.output().rank() >= 2, "the input has no channels");
    if (planner.output().count() == 0) return;
    const Tensor picture = as_picture(planner.output(), layout);
    const bool is_last = picture.channels_last;
    const Tensor input = planner.fitted(as_picture(planner.input(kInput), layout), reads, is_last);
    const Tensor output = planner.staged(picture, writes, is_last);
    const Tensor scale = planner.fitted(planner.input(kNormScale), reads);
    const Tensor bias = planner.fitted(planner.input(kNormBias), reads);
    const int64_t channels = input.dims[1];
    require((!scale || scale.count() == channels) && (!bias || bias.count() == channels),
            "the scale or the bias does not have a value for each channel");

    quoin_group_norm_sizes sizes = QUOIN_GROUP_NORM_SIZES_INIT;
    const Tensor flat =
        Tensor::dense(input.type, {input.dims[0], channels, product(input.dims, 2)}, is_last);
    sizes.shape = to_shape(flat.dims);
    std::copy_n(flat.strides.begin(), 3, sizes.input_strides);
    std::copy_n(flat.strides.begin(), 3, sizes.output_strides);
    sizes.groups = operation.as.group_norm.groups;
    planner.launch(op_, quoin_group_norm_reshape, sizes, quoin_group_norm_setup, Repeat::kIfMoved,
                   [=](const Frame& frame, auto& buffers) {
                     buffers.input = frame.data(input);
                     buffers.scale = frame.data(scale);
                     buffers.bias = frame.data(bias);
                     buffers.output = frame.data(output);
                   });
  }

 private:
  quoin_group_norm_desc desc_ = QUOIN_GROUP_NORM_DESC_INIT;
  Operator op_;
};

}  // namespace

StepPointer make_norm(const Operation& operation, const Settings& settings) {
  return std::make_unique<NormStep>(operation, settings);
}

StepPointer make_group_norm(const Operation& operation, const Settings& settings) {
  return std::make_unique<GroupNormStep>(operation, settings);
}

}  // namespace quoin::graph
