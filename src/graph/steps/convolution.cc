#include "graph/steps/convolution.h"

#include <cstring>

#include "graph/steps/conversion.h"
#include "graph/steps/weight_cache.h"

namespace quoin::graph {

ConvolutionStep::ConvolutionStep(const Operation& convolution, const Settings& settings)
    : LayerStep(convolution) {
  const quoin_op_convolution& given = operation.as.convolution;
  const Value& weights = *operation.inputs[kWeights];
  support(weights.is_constant(), "the weights are not constant");
  const Filter filter(operation);
  const bool transposed = given.transposed != 0;
  const bool counts_groups = transposed && filter.input_channels == filter.groups;
  read_weight_parameters(
      {filter.output_channels, filter.output_axis, counts_groups ? filter.input_axis : SIZE_MAX});
  read_bias(filter.output_channels);
  describe_layer(desc_);
  if (weights.type() == QUOIN_TYPE_F16) {
    desc_.weight_type = QUOIN_TYPE_F32;
    desc_.weights = nullptr;
  }

  quantizes_input_ = given.input_rounding == QUOIN_INPUT_BY_ROW && is_8bit(weights.type()) &&
                     desc_.input_type == QUOIN_TYPE_F32;
  if (quantizes_input_) {
    support(operation.outputs[0]->is_f32() && operation.result().is_f32(), "the result is not F32");
    desc_.input_type = QUOIN_TYPE_U8;
    desc_.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  }
  if (desc_.input_type == QUOIN_TYPE_F32) {
    desc_.flags |= (settings.f32_winograd ? QUOIN_FLAG_F32_WINOGRAD : 0) | settings.bf16_flag;
  }
  const auto layout_of = [&](const Value* value) -> quoin_layout {
    const bool is_last = given.window.layout == QUOIN_LAYOUT_NHWC || value->channels_last;
    return is_last ? QUOIN_LAYOUT_NHWC : QUOIN_LAYOUT_NCHW;
  };
  desc_.input_layout = layout_of(operation.inputs[kInput]);
  desc_.output_layout = layout_of(operation.outputs[0]);
  desc_.weight_layout = given.weight_layout;
  desc_.groups = filter.groups;
  desc_.input_channels = filter.input_channels;
  desc_.output_channels = filter.output_channels;
  desc_.kernel_height = filter.height.kernel;
  desc_.kernel_width = filter.width.kernel;
  desc_.stride_height = filter.height.stride;
  desc_.stride_width = filter.width.stride;
  desc_.dilation_height = filter.height.dilation;
  desc_.dilation_width = filter.width.dilation;
  call(transposed ? quoin_conv2d_transpose_check : quoin_conv2d_check, settings.context, &desc_);
  check_posts(settings);
  if (desc_.input_layout == QUOIN_LAYOUT_NHWC && !quantizes_input_) reads = Strides::kRows;
  if (desc_.output_layout == QUOIN_LAYOUT_NHWC) writes = Strides::kRows;
}

void ConvolutionStep::create(const Settings& settings) {
  const bool transposed = operation.as.convolution.transposed != 0;
  create_posts(settings, desc_);
  const auto create_from = [&](const quoin_conv2d_desc& desc) {
    op_ = create_operator(transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create,
                          settings, desc);
    return op_.get();
  };
  const Value& weights = *operation.inputs[kWeights];
  // One layer at a time, so that the floats stay in the cache and take no fresh pages.
  std::vector<float> reals;
  if (weights.type() == QUOIN_TYPE_F16) {
    reals = weights.reals();
    desc_.weights = reals.data();
  }
  if (WeightCache* cache = WeightCache::for_weights(weights, settings)) {
    shared_ = cache->share(weights, transposed, desc_, create_from);
  } else {
    create_from(desc_);
  }
  if (quantizes_input_) quantizer_ = create_dynamic_quantizer(settings);
}

// Quoin's 1-D convolutions are 2-D ones of height 1.
Tensor ConvolutionStep::picture(const Tensor& tensor) const {
  const Tensor view = as_picture(tensor, operation.as.convolution.window.layout);
  return view.rank() == 3 ? with_axes_at(view, 2) : view;
}

Tensor ConvolutionStep::input_picture(Planner& planner) const {
  return planner.fitted(picture(planner.input(kInput)), reads,
                        desc_.input_layout == QUOIN_LAYOUT_NHWC);
}

LayerStep::Destination ConvolutionStep::to_pictures(Planner& planner,
                                                    Destination destination) const {
  const bool is_last = desc_.output_layout == QUOIN_LAYOUT_NHWC;
  destination.output = planner.staged(picture(destination.output), writes, is_last);
  for (Tensor& operand : destination.operands) {
    if (!operand) continue;
    operand = picture(operand);
    operand.channels_last = is_last;
  }
  return destination;
}

void ConvolutionStep::plan_result(Planner& planner, Destination destination) const {
  const Filter filter = filter_of(operation, planner.shapes());
  const Tensor input = input_picture(planner);
  destination = to_pictures(planner, destination);
  if (!quantizes_input_)
    return plan_images(planner, source_of(planner, input), filter, destination);

  Dims dims = input.dims;
  Dims result_dims = destination.output.dims;
  dims[0] = result_dims[0] = 1;
  const Source codes = {planner.scratch(QUOIN_TYPE_U8, dims, input.channels_last),
                        planner.scratch(QUOIN_TYPE_U8, {}), planner.scratch(QUOIN_TYPE_F32, {})};
  for (int64_t image = 0; image < input.dims[0]; ++image) {
    plan_dynamic_quantization(planner, quantizer_, sliced_along(input, 0, image, 1), codes.input,
                              codes.scale, codes.zero_point);
    plan_images(planner, codes, filter, part_of(destination, {image, 0, 0, 0}, result_dims));
  }
}

// The operator takes no empty input, and no output padding as large as a stride. Rows and columns
// of real zeros at the end stand in for both.
void ConvolutionStep::plan_images(Planner& planner, const Source& source, const Filter& filter,
                                  const Destination& destination) const {
  Dims dims = source.input.dims;
  Padding pads[2];
  for (size_t axis = 2; axis < 4; ++axis) {
    const Window& window = axis == 2 ? filter.height : filter.width;
    Padding& padding = pads[axis - 2] = window.padding(dims[axis]);
    if (window.transposed) {
      if (dims[axis] == 0) {
        dims[axis] = 1;
        padding.end = narrow(int64_t{padding.end} + window.stride);
      }
      if (padding.extra < std::max(window.stride, window.dilation)) continue;
      dims[axis] += padding.extra / window.stride;
      padding.extra %= window.stride;
    } else {
      padding = {padding.begin, narrow(int64_t{padding.end} + padding.extra)};
      if (dims[axis] != 0) continue;
      dims[axis] = 1;
      --(padding.end != 0 ? padding.end : padding.begin);
    }
  }
  Source padded = source;
  if (dims != source.input.dims) padded.input = with_zeros(planner, source, dims);
  plan_rows(planner, padded, pads[0], pads[1], destination);
}

Tensor ConvolutionStep::with_zeros(Planner& planner, const Source& source, const Dims& dims) const {
  const Tensor& input = source.input;
  const Tensor larger = planner.scratch(input.type, dims, input.channels_last);
  planner.add([this, source, larger](const Frame& frame) {
    const int code = is_8bit(larger.type) ? input_quantization(frame, source).zero_point : 0;
    std::memset(frame.data(larger), code, larger.bytes());
  });
  planner.copy(input, sliced(larger, {0, 0, 0, 0}, input.dims));
  return larger;
}

void ConvolutionStep::plan_rows(Planner& planner, const Source& source, Padding vertical,
                                Padding horizontal, Destination destination) const {
  const Tensor& input = source.input;
  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  sizes.batch = input.dims[0];
  sizes.height = input.dims[2];
  sizes.width = input.dims[3];
  sizes.pad_top = vertical.begin;
  sizes.pad_bottom = vertical.end;
  sizes.output_pad_height = vertical.extra;
  sizes.pad_left = horizontal.begin;
  sizes.pad_right = horizontal.end;
  sizes.output_pad_width = horizontal.extra;
  if (input.channels_last) sizes.input_pixel_stride = input.row_stride();
  if (destination.output.channels_last) sizes.output_pixel_stride = destination.output.row_stride();
  for (Tensor& operand : destination.operands) operand = in_memory_order(operand);
  launch(planner, op_, quoin_conv2d_reshape, sizes, quoin_conv2d_setup, source, destination,
         [](const Frame& /*frame*/, auto& /*buffers*/) {});
}

LayerStep::Destination part_of(LayerStep::Destination whole, const Dims& starts,
                               const Dims& sizes) {
  whole.output = sliced(whole.output, starts, sizes);
  for (Tensor& operand : whole.operands) {
    if (operand) operand = sliced(operand, starts, sizes);
  }
  return whole;
}

StepPointer make_convolution(const Operation& operation, const Settings& settings) {
  return std::make_unique<ConvolutionStep>(operation, settings);
}

}  // namespace quoin::graph
