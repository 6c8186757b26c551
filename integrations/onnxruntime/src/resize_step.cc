// Resize and Upsample, nearest and linear, along any axes.
#include <quoin/resize.h>

#include <cmath>

#include "spatial_step.h"

namespace quoin_ort {
namespace {

bool goes_to_host(const Value* value) {
  const Node* dequantize = sole_consumer(value, "DequantizeLinear");
  const Value* real = dequantize != nullptr ? dequantize->outputs[0] : value;
  return real->escapes && real->consumers.empty();
}

class ResizeStep : public Step {
 public:
  ResizeStep(const Node& node, const Settings& settings) : Step(node) {
    const Form form = take_form(*this, 1);
    const size_t rank = rank_of(inputs[0]);
    const bool is_early = node.op == "Upsample" || node.version < 11;
    parameters = {node.input(is_early ? 1 : 2), node.input(3)};
    set_conversion(desc_, form.type, form.inputs[0], form.outputs[0]);
    const bool is_linear = index_of(node.text("mode", "nearest"), {"nearest", "linear"},
                                    "the mode is not nearest or linear") == 1;
    if (!is_linear) {
      desc_.interpolation = index_of(
          node.text("nearest_mode", is_early ? "floor" : "round_prefer_floor"),
          {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}, "nearest_mode is unknown");
    }
    desc_.coordinates = index_of(
        node.text("coordinate_transformation_mode", is_early ? "asymmetric" : "half_pixel"),
        {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"},
        "the coordinates are TensorFlow's");
    require(node.integer("antialias", 0) == 0, "it asks for antialiasing");
    require(rank <= 4 || !is_linear || !is_8bit(form.type),
            "codes that are resized in 3-D would be rounded twice");
    call(quoin_resize_check, settings.context, &desc_);

    const bool has_scales = parameters[0] != nullptr && parameters[0]->constant;
    const std::vector<double> scales = has_scales ? parameters[0]->reals() : std::vector<double>();
    if (node.op == "Resize" && is_early && !is_linear) {
      require(has_scales && std::all_of(scales.begin(), scales.end(),
                                        [](double scale) { return scale >= 1; }),
              "opset 10 does not say how to shrink by nearest pixels");
    }
    const bool scales_axis_1 = scales.size() == rank && rank > 1 && scales[1] != 1;
    reads = Strides::kAny;
    // A last enlargement, as in segmentation, is cheaper with the change of layout before it.
    if ((rank == 3 || rank == 4) && !scales_axis_1 && !goes_to_host(outputs[0])) {
      layouts = Layouts::kLast;
      writes = Strides::kRows;
    }
  }

  void create(const Settings& settings) override {
    first_op_ = create_operator(quoin_resize_create, settings, desc_);
    desc_.input_quantization = desc_.output_quantization;
    later_op_ = create_operator(quoin_resize_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, target_of(shapes).dims); }

  void plan(Planner& planner) const override {
    const Target target = target_of(planner);
    const Tensor& output = planner.output(0);
    Tensor from = planner.input(0);
    if (output.count() == 0) return;
    const size_t rank = from.rank();
    // The axes that change, from the last one back.
    std::vector<size_t> axes;
    for (size_t axis = rank; axis-- > 0;) {
      if (target.dims[axis] != from.dims[axis] || target.scales[axis] != 1) axes.push_back(axis);
    }
    if (axes.empty()) axes = {rank - 1};
    quoin_resize_sizes sizes = QUOIN_RESIZE_SIZES_INIT;

    if (output.channels_last && axes.back() >= 2) {
      if (!fits(from, Strides::kRows)) from = scratch_copy(planner, from, true);
      describe_pictures(from, output, sizes);
      sizes.output_height = rank == 4 ? target.dims[2] : 1;
      sizes.scale_height = rank == 4 ? target.scales[2] : 1;
      sizes.output_width = target.dims.back();
      sizes.scale_width = target.scales.back();
      return launch_between(planner, first_op_, quoin_resize_reshape, sizes, quoin_resize_setup,
                            from, output);
    }

    // Any other axes are resized in ONNX's order, two neighbours at a time.
    from.channels_last = false;
    if (!fits(from, Strides::kDense)) from = scratch_copy(planner, from, false);
    for (const Operator* op = &first_op_; !axes.empty(); op = &later_op_) {
      const size_t height = axes.back();
      Dims dims = from.dims;
      describe_dense(dims, height, sizes);
      sizes.output_height = dims[height] = target.dims[height];
      sizes.scale_height = target.scales[height];
      const bool has_width = height + 1 < rank;
      sizes.output_width = has_width ? dims[height + 1] = target.dims[height + 1] : 1;
      sizes.scale_width = has_width ? target.scales[height + 1] : 1;
      while (!axes.empty() && axes.back() <= height + 1) axes.pop_back();
      const Tensor to =
          axes.empty() && !output.channels_last ? output : planner.scratch(from.type, dims);
      launch_between(planner, *op, quoin_resize_reshape, sizes, quoin_resize_setup, from, to);
      from = to;
    }
    planner.copy(from, output);
  }

 private:
  struct Target {
    Dims dims;
    std::vector<float> scales;
  };

  // In f32, as the CPU provider works them out.
  Target target_of(const Shapes& shapes) const {
    const Node& node = *nodes[0];
    const Dims& input = shapes.dims(0);
    require(!input.empty(), "the input is a scalar");
    std::vector<float> scales = node.attribute("scales", std::vector<float>());
    if (parameters[0] != nullptr) {
      for (const double scale : shapes.reals(0)) scales.push_back(static_cast<float>(scale));
    }
    const Dims sizes = parameters[1] != nullptr ? shapes.integers(1) : Dims();
    require(scales.empty() != sizes.empty(), "exactly one of scales and sizes must be given");
    const Dims listed = node.attribute("axes", Dims());
    const std::vector<size_t> axes =
        axes_or_first(listed, listed.empty() ? input.size() : listed.size(), input.size());
    require(scales.size() + sizes.size() == axes.size(), "the scales or sizes do not fit the axes");

    for (size_t i = 0; i < sizes.size(); ++i) {
      require(input[axes[i]] != 0 || sizes[i] == 0, "an empty axis cannot grow");
      scales.push_back(input[axes[i]] == 0
                           ? 1
                           : static_cast<float>(sizes[i]) / static_cast<float>(input[axes[i]]));
    }
    const size_t policy = sizes.empty() ? 0
                                        : index_of(node.text("keep_aspect_ratio_policy", "stretch"),
                                                   {"stretch", "not_larger", "not_smaller"},
                                                   "keep_aspect_ratio_policy is unknown");
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    Target target = {input, std::vector<float>(input.size(), 1)};
    for (size_t i = 0; i < axes.size(); ++i) {
      const float scale = policy == 0 ? scales[i] : policy == 1 ? *least : *most;
      const float size = scale * static_cast<float>(input[axes[i]]);
      require((scale > 0 || (scale == 0 && !sizes.empty())) && size < 0x1p62F,
              "a scale or size is out of range");
      target.scales[axes[i]] = scale;
      target.dims[axes[i]] = policy != 0     ? std::llround(size)
                             : sizes.empty() ? static_cast<int64_t>(size)
                                             : sizes[i];
    }
    return target;
  }

  quoin_resize_desc desc_ = QUOIN_RESIZE_DESC_INIT;
  Operator first_op_ = no_operator();
  Operator later_op_ = no_operator();  // For codes that have the output's scale already.
};

const Matcher kMatcher(Round::kNode, {"Resize", "Upsample"}, construct<ResizeStep>);

}  // namespace
}  // namespace quoin_ort
