#include "graph/ir/window.h"
#include "graph/steps/pictures.h"
#include "graph/steps/steps.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

class PoolStep final : public Step {
 public:
  PoolStep(const Operation& pool, const Settings& settings) : Step(pool) {
    const quoin_op_pool& given = operation.as.pool;
    axes_ = spatial_axes(given);
    for (size_t axis = 0; axis < axes_; ++axis)
      windows_[3 - axes_ + axis] = pool_window(given, axis);
    set_encodings(desc_, *operation.inputs[0], *operation.outputs[0]);
    desc_.pooling = given.pooling;
    desc_.ceil_mode = given.ceil_mode != 0 ? 1 : 0;
    support(axes_ < 3 || given.pooling == QUOIN_POOL_MAX || desc_.input_type == QUOIN_TYPE_F32,
            "a 3-D average of codes would be rounded twice");
    for (const quoin_pool_desc& desc : {plane_desc(), depth_desc()}) {
      call(quoin_pool_check, settings.context, &desc);
    }
    const bool is_last =
        given.window.layout == QUOIN_LAYOUT_NHWC || operation.outputs[0]->channels_last;
    if (is_last && axes_ < 3) reads = writes = Strides::kRows;
  }

  void create(const Settings& settings) override {
    plane_op_ = create_operator(quoin_pool_create, settings, plane_desc());
    if (axes_ == 3) depth_op_ = create_operator(quoin_pool_create, settings, depth_desc());
  }

  void plan(Planner& planner) const override {
    if (planner.output().count() == 0) return;
    const quoin_layout layout = operation.as.pool.window.layout;
    const Tensor input = as_picture(planner.input(0), layout);
    // A plane of codes fills few vectors, so it pays to turn many planes there and back.
    const bool is_last = reads == Strides::kRows || (axes_ < 3 && input.type != QUOIN_TYPE_F32 &&
                                                     input.dims[1] >= kFewestPlanesToTurn);
    const Tensor from = planner.fitted(input, reads, is_last);
    const Tensor to = planner.staged(as_picture(planner.output(), layout), writes, is_last);
    quoin_pool_sizes sizes = QUOIN_POOL_SIZES_INIT;
    if (is_last) {
      describe_pictures(from, to, sizes);
    } else {
      describe_dense(from.dims, from.rank() - 1, axes_ > 1, sizes);
    }
    if (axes_ < 3) return launch(planner, plane_op_, sizes, windows_[1], windows_[2], from, to);

    // A box's maximum or mean is that of its planes' maxima or means.
    Dims dims = to.dims;
    dims[2] = from.dims[2];
    const Tensor planes = planner.scratch(to.type, dims);
    launch(planner, plane_op_, sizes, windows_[1], windows_[2], from, planes);
    describe_dense(dims, 2, false, sizes);
    launch(planner, depth_op_, sizes, Window(), windows_[0], planes, to);
  }

 private:
  quoin_pool_desc desc_for(const Window& height, const Window& width) const {
    quoin_pool_desc desc = desc_;
    desc.kernel_height = height.kernel;
    desc.kernel_width = width.kernel;
    desc.stride_height = height.stride;
    desc.stride_width = width.stride;
    desc.dilation_height = height.dilation;
    desc.dilation_width = width.dilation;
    return desc;
  }
  quoin_pool_desc plane_desc() const { return desc_for(windows_[1], windows_[2]); }
  quoin_pool_desc depth_desc() const {
    quoin_pool_desc desc = desc_for(Window(), windows_[0]);
    desc.input_type = desc.output_type;
    desc.input_quantization = desc.output_quantization;
    return desc;
  }

  void launch(Planner& planner, const Operator& op, quoin_pool_sizes sizes, const Window& height,
              const Window& width, const Tensor& from, const Tensor& to) const {
    const Padding vertical = height.padding(static_cast<int64_t>(sizes.height));
    const Padding horizontal = width.padding(static_cast<int64_t>(sizes.width));
    sizes.pad_top = vertical.begin;
    sizes.pad_bottom = vertical.end;
    sizes.pad_left = horizontal.begin;
    sizes.pad_right = horizontal.end;
    const bool counts = operation.as.pool.counts_overhang != 0;
    (counts ? sizes.pad_bottom : sizes.overhang_bottom) += vertical.extra;
    (counts ? sizes.pad_right : sizes.overhang_right) += horizontal.extra;
    planner.launch(op, quoin_pool_reshape, sizes, quoin_pool_setup, from, to);
  }

  size_t axes_;
  Window windows_[3];  // Depth, height and width.
  quoin_pool_desc desc_ = QUOIN_POOL_DESC_INIT;
  Operator plane_op_;
  Operator depth_op_;
};

}  // namespace

StepPointer make_pool(const Operation& operation, const Settings& settings) {
  return std::make_unique<PoolStep>(operation, settings);
}

}  // namespace quoin::graph
