#include "graph/ir/moves.h"
#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

class ReduceStep final : public Step {
 public:
  ReduceStep(const Operation& reduce, const Settings& settings) : Step(reduce) {
    set_encodings(desc_, *operation.inputs[0], *operation.outputs[0]);
    desc_.reduction = operation.as.reduce.reduction;
    call(quoin_reduce_check, settings.context, &desc_);
    reads = Strides::kForward;
    writes = Strides::kOuter;
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_reduce_create, settings, desc_);
    if (desc_.input_type == QUOIN_TYPE_F32 || desc_.reduction == QUOIN_REDUCE_MAX) return;
    Value reals;
    Operation conversion;
    conversion.inputs = {operation.inputs[0]};
    conversion.outputs = {&reals};
    dequantize_ = create_stage(conversion, settings);
    conversion.inputs = {&reals};
    conversion.outputs = operation.outputs;
    quantize_ = create_stage(conversion, settings);
    set_encodings(desc_, reals, reals);
    f32_op_ = create_operator(quoin_reduce_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    Tensor from = planner.input(0);
    Tensor to = planner.output();
    if (to.count() == 0) return;
    size_t axes = reduced_axes(operation, planner.shapes());
    for (size_t axis = 0; axis < from.rank() && operation.as.reduce.drops_axes != 0; ++axis) {
      if ((axes >> axis & 1) != 0) to = with_axes_at(to, axis);
    }
    if (!fits(from, Strides::kForward) || without_repeats(from).dims != from.dims) {
      from = planner.fitted(from, Strides::kDense, from.channels_last);
    }
    const int64_t terms = from.count() / to.count();
    if (from.rank() > QUOIN_MAX_RANK) {
      Dims order;  // The axes that stay, and then the others.
      for (const size_t reduced : {0U, 1U}) {
        for (size_t axis = 0; axis < from.rank(); ++axis) {
          if ((axes >> axis & 1) == reduced) order.push_back(static_cast<int64_t>(axis));
        }
      }
      from = *reshaped(planner.fitted(permuted(from, order), Strides::kDense), {to.count(), terms});
      to = *reshaped(planner.staged(to, Strides::kDense), {to.count(), 1});
      axes = 0b10;
    }
    if (f32_op_ == nullptr || terms <= kMostCodes) {
      const Tensor results = lying_like(planner, from, to);
      launch(planner, op_, from, results, axes);
      return planner.copy(results, to);
    }

    const Tensor reals = planner.scratch(QUOIN_TYPE_F32, from.dims, from.channels_last);
    const Tensor sums = planner.scratch(QUOIN_TYPE_F32, to.dims);
    plan_stage(planner, dequantize_, from, {}, reals);
    launch(planner, f32_op_, reals, sums, axes);
    plan_stage(planner, quantize_, sums, {}, to);
  }

 private:
  // The operator's limit for a sum of codes. Longer ones go through floats.
  static constexpr int64_t kMostCodes = 1 << 23;

  // The operator's vectors run along an axis that is contiguous on both sides. So if `to` keeps the
  // input's contiguous axis but has another one of its own, this gives a tensor to copy it from.
  static Tensor lying_like(Planner& planner, const Tensor& from, const Tensor& to) {
    for (size_t axis = 0; axis < from.rank(); ++axis) {
      if (from.strides[axis] != 1 || to.dims[axis] == 1 || to.strides[axis] == 1) continue;
      Dims dims = to.dims;
      dims.erase(axis);
      dims.push_back(to.dims[axis]);
      Tensor results = planner.scratch(to.type, dims);
      results.dims = to.dims;
      results.strides.erase(dims.size() - 1);
      results.strides.insert(axis, 1);
      return results;
    }
    return to;
  }

  static void launch(Planner& planner, const Operator& op, const Tensor& from, const Tensor& to,
                     size_t axes) {
    quoin_reduce_sizes sizes = QUOIN_REDUCE_SIZES_INIT;
    sizes.axes = axes;
    describe(from, sizes.input_shape, sizes.input_strides);
    describe_strides(to, sizes.output_strides);
    planner.launch(op, quoin_reduce_reshape, sizes, quoin_reduce_setup, from, to);
  }

  quoin_reduce_desc desc_ = QUOIN_REDUCE_DESC_INIT;
  Operator op_;
  Operator dequantize_;
  Operator f32_op_;
  Operator quantize_;
};

}  // namespace

StepPointer make_reduce(const Operation& operation, const Settings& settings) {
  return std::make_unique<ReduceStep>(operation, settings);
}

}  // namespace quoin::graph
