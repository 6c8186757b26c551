#include "graph/ir/moves.h"
#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

class PadStep final : public Step {
 public:
  PadStep(const Operation& pad, const Settings& settings) : Step(pad) {
    const Value& output = *operation.outputs[0];
    set_encodings(desc_, *operation.inputs[0], output);
    if (output.type() == QUOIN_TYPE_BOOL) desc_.input_type = desc_.output_type = QUOIN_TYPE_U8;
    support(output.type() != QUOIN_TYPE_S64, "the elements have 64 bits");
    desc_.padding = operation.as.pad;
    call(quoin_copy_check, settings.context, &desc_);
    const Value* fill = operation.inputs[2];
    if (fill != nullptr && !same_encoding(*fill, output)) {
      support(fill->is_constant() && fill->count() == 1 && is_8bit(output.type()),
              "the value to pad with differs from the output in type");
      code_ = static_cast<uint8_t>(static_cast<int>(quantize(fill->reals()[0], output.encoding)));
    }
    reads = Strides::kForward;
    writes = Strides::kOuter;
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_copy_create, settings, desc_);
    desc_.input_type = desc_.output_type;
    desc_.input_quantization = desc_.output_quantization;
    later_op_ = create_operator(quoin_copy_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    const Tensor output = planner.output();
    if (output.count() == 0) return;
    Tensor input = planner.input(0);
    Pads pads = pads_of(operation, planner.shapes());
    for (size_t axis = 0; axis < input.rank(); ++axis) {  // Negative pads crop.
      const int64_t start = std::max<int64_t>(-pads.before[axis], 0);
      const int64_t end = input.dims[axis] + std::min<int64_t>(pads.after[axis], 0);
      input = sliced_along(input, axis, start, std::max<int64_t>(end - start, 0));
      pads.before[axis] = std::clamp<int64_t>(pads.before[axis], 0, output.dims[axis]);
    }
    if (!fits(input, Strides::kForward) || without_repeats(input).dims != input.dims) {
      input = planner.fitted(input, Strides::kDense, input.channels_last);
    }
    if (input.rank() <= QUOIN_MAX_RANK) return launch(planner, op_, input, output, pads.before);

    input = planner.fitted(input, Strides::kDense);
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      Dims dims = input.dims;
      dims[axis] = output.dims[axis];
      const Tensor next = planner.scratch(output.type, dims);
      const auto around_axis = [&](const Tensor& tensor) {
        return *reshaped(tensor,
                         {product(dims, 0, axis), tensor.dims[axis], product(dims, axis + 1)});
      };
      launch(planner, axis == 0 ? op_ : later_op_, around_axis(input), around_axis(next),
             {0, pads.before[axis], 0});
      input = next;
    }
    planner.copy(input, output);
  }

 private:
  void launch(Planner& planner, const Operator& op, const Tensor& from, const Tensor& to,
              const Dims& before) const {
    quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT;
    describe(from, sizes.input_shape, sizes.input_strides);
    describe_strides(to, sizes.output_strides);
    for (size_t axis = 0; axis < from.rank(); ++axis) {
      sizes.pads_before[axis] = before[axis];
      sizes.pads_after[axis] = to.dims[axis] - from.dims[axis] - before[axis];
    }
    Tensor fill = planner.input(2);
    if (fill.count() == 0) fill = {};
    planner.launch(op, quoin_copy_reshape, sizes, quoin_copy_setup, Repeat::kEachRun,
                   [this, from, to, fill](const Frame& frame, auto& buffers) {
                     buffers.input = frame.data(from);
                     buffers.output = frame.data(to);
                     buffers.pad_value = code_ ? &*code_ : frame.data<const void>(fill);
                   });
  }

  quoin_copy_desc desc_ = QUOIN_COPY_DESC_INIT;
  std::optional<uint8_t> code_;
  Operator op_;
  Operator later_op_;  // For codes that have the output's scale already.
};

}  // namespace

StepPointer make_pad(const Operation& operation, const Settings& settings) {
  return std::make_unique<PadStep>(operation, settings);
}

}  // namespace quoin::graph
