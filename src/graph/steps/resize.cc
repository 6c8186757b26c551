// Nearest and linear resizing, along any axes.
#include <cfloat>
#include <cmath>
#include <utility>

#include "graph/ir/moves.h"
#include "graph/steps/pictures.h"
#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

class ResizeStep final : public Step {
 public:
  ResizeStep(const Operation& resize, const Settings& settings) : Step(resize) {
    const quoin_op_resize& given = operation.as.resize;
    set_encodings(desc_, *operation.inputs[0], *operation.outputs[0]);
    desc_.interpolation = given.interpolation;
    desc_.coordinates = given.coordinates;
    if (given.step_bits != 0 && aligns_corners()) desc_.coordinates = QUOIN_COORDINATES_ASYMMETRIC;
    desc_.tie_tolerance = given.tie_tolerance;
    desc_.multiplies_zero_weights = given.multiplies_zero_weights;
    support(operation.inputs[0]->dims.size() <= 4 || given.interpolation != QUOIN_RESIZE_BILINEAR ||
                !is_8bit(desc_.input_type),
            "codes that are resized in 3-D would be rounded twice");
    call(quoin_resize_check, settings.context, &desc_);
    reads = Strides::kAny;
    if (operation.outputs[0]->channels_last) writes = Strides::kRows;
  }

  void create(const Settings& settings) override {
    first_op_ = create_operator(quoin_resize_create, settings, desc_);
    quoin_copy_desc copy = QUOIN_COPY_DESC_INIT;
    set_encodings(copy, *operation.inputs[0], *operation.outputs[0]);
    copy_op_ = create_operator(quoin_copy_create, settings, copy);
    set_encodings(desc_, *operation.outputs[0], *operation.outputs[0]);
    later_op_ = create_operator(quoin_resize_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    Resizing target = resizing_of(operation, planner.shapes());
    const Tensor input = planner.input(0);
    const Tensor output = planner.output();
    if (output.count() == 0) return;
    if (input.dims == output.dims) return planner.copy(copy_op_, input, output);
    const size_t rank = input.rank();
    for (size_t axis = 0; axis < rank && operation.as.resize.step_bits != 0; ++axis) {
      target.scales[axis] = scale_of_rounded_step(input.dims[axis], output.dims[axis]);
    }
    const auto changes = [&](size_t axis) {
      return target.dims[axis] != input.dims[axis] || target.scales[axis] != 1;
    };
    quoin_resize_sizes sizes = QUOIN_RESIZE_SIZES_INIT;
    const auto launch = [&](const Operator& op, size_t width, bool has_height, const Tensor& from,
                            const Tensor& to) {
      sizes.output_height = has_height ? target.dims[width - 1] : 1;
      sizes.scale_height = has_height ? target.scales[width - 1] : 1;
      sizes.output_width = target.dims[width];
      sizes.scale_width = target.scales[width];
      planner.launch(op, quoin_resize_reshape, sizes, quoin_resize_setup, from, to);
    };
    if (output.channels_last && (rank == 3 || rank == 4) && !changes(0) && !changes(1)) {
      const Tensor from = planner.fitted(input, Strides::kRows, true);
      describe_pictures(from, output, sizes);
      return launch(first_op_, rank - 1, rank == 4, from, output);
    }

    // Otherwise the axes are resized in the graph's order, two neighbours at a time.
    Tensor from = planner.fitted(input, Strides::kDense);
    size_t last = rank - 1;
    while (!changes(last)) --last;
    const Operator* op = &first_op_;
    for (size_t axis = 0; axis <= last; ++axis) {
      if (!changes(axis)) continue;
      const bool has_height = axis < last && changes(axis + 1);
      Dims dims = from.dims;
      dims[axis] = target.dims[axis];
      if (has_height) ++axis;
      dims[axis] = target.dims[axis];
      const Tensor to = axis == last ? planner.staged(output, Strides::kDense)
                                     : planner.scratch(output.type, dims);
      describe_dense(from.dims, axis, has_height, sizes);
      launch(*std::exchange(op, &later_op_), axis, has_height, from, to);
      from = to;
    }
  }

 private:
  bool aligns_corners() const {
    return operation.as.resize.coordinates == QUOIN_COORDINATES_ALIGN_CORNERS;
  }

  float scale_of_rounded_step(int64_t inputs, int64_t outputs) const {
    const int64_t ends = aligns_corners() && outputs > 1 ? 1 : 0;
    const double one = 1U << operation.as.resize.step_bits;
    const double step = static_cast<double>(std::llround(one * static_cast<double>(inputs - ends) /
                                                         static_cast<double>(outputs - ends)));
    return step == 0 ? FLT_MAX : static_cast<float>(one / step);
  }

  quoin_resize_desc desc_ = QUOIN_RESIZE_DESC_INIT;
  Operator first_op_;
  Operator later_op_;  // For codes that have the output's scale already.
  Operator copy_op_;
};

}  // namespace

StepPointer make_resize(const Operation& operation, const Settings& settings) {
  return std::make_unique<ResizeStep>(operation, settings);
}

}  // namespace quoin::graph
