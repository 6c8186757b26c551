#include "operators/conv2d_checks.h"

#include <algorithm>

namespace quoin {
namespace {

constexpr uint32_t kLargestWindowValue = 65536;
constexpr size_t kLargestWindowBytes = size_t{128} << 20;

quoin_status check_count(uint32_t value, size_t limit, const char* name, quoin_error* error) {
  QUOIN_REQUIRE(value != 0, error, "%s must be at least 1", name);
  QUOIN_SUPPORT(value <= limit, error, "%s is %u; the limit is %zu", name, value, limit);
  return QUOIN_OK;
}

quoin_status check_layout(quoin_layout layout, const char* name, quoin_error* error) {
  QUOIN_REQUIRE(layout <= QUOIN_LAYOUT_NHCWB16, error, "%s is %u, which is not a quoin_layout",
                name, layout);
  QUOIN_SUPPORT(layout != QUOIN_LAYOUT_NHCWB16, error, "%s must be NHWC or NCHW", name);
  return QUOIN_OK;
}

quoin_status check_types(const quoin_conv2d_desc& desc, quoin_error* error) {
  QUOIN_TRY(check_type(desc.input_type, {QUOIN_TYPE_F32, QUOIN_TYPE_S8, QUOIN_TYPE_U8},
                       "input_type", error));
  QUOIN_SUPPORT((desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) == 0, error,
                "flags: a convolution's weights must be constant, and given to create");
  if (desc.input_type == QUOIN_TYPE_F32) {
    QUOIN_TRY(check_type(desc.weight_type, {QUOIN_TYPE_F32}, "weight_type", error));
    QUOIN_TRY(check_flags(desc.flags, QUOIN_FLAG_F32_WINOGRAD | QUOIN_FLAG_F32_AS_BF16, error));
    return check_output_stage(output_stage(desc), QUOIN_TYPE_F32, error);
  }
  QUOIN_TRY(check_type(desc.weight_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "weight_type", error));
  QUOIN_TRY(check_flags(desc.flags, QUOIN_FLAG_QUANTIZATION_AT_SETUP, error));
  return check_output_stage(output_stage(desc), QUOIN_TYPE_S32, error);
}

quoin_status check_geometry(const quoin_conv2d_desc& desc, bool transposed, quoin_error* error) {
  QUOIN_TRY(check_count(desc.input_channels, kMostChannels, "input_channels", error));
  QUOIN_TRY(check_count(desc.output_channels, kMostChannels, "output_channels", error));
  QUOIN_TRY(check_count(desc.kernel_height, kLargestWindowValue, "kernel_height", error));
  QUOIN_TRY(check_count(desc.kernel_width, kLargestWindowValue, "kernel_width", error));
  QUOIN_TRY(check_count(desc.stride_height, kLargestWindowValue, "stride_height", error));
  QUOIN_TRY(check_count(desc.stride_width, kLargestWindowValue, "stride_width", error));
  QUOIN_TRY(check_count(desc.dilation_height, kLargestWindowValue, "dilation_height", error));
  QUOIN_TRY(check_count(desc.dilation_width, kLargestWindowValue, "dilation_width", error));
  QUOIN_SUPPORT(
      !transposed || uint64_t{desc.stride_height} * desc.stride_width <= kLargestWindowValue, error,
      "stride_height times stride_width is past the limit of %u", kLargestWindowValue);
  QUOIN_REQUIRE(desc.groups != 0 && desc.input_channels % desc.groups == 0 &&
                    desc.output_channels % desc.groups == 0,
                error, "groups is %u; it must divide the %u input and %u output channels",
                desc.groups, desc.input_channels, desc.output_channels);
  QUOIN_TRY(check_layout(desc.input_layout, "input_layout", error));
  QUOIN_TRY(check_layout(desc.output_layout, "output_layout", error));
  QUOIN_REQUIRE(desc.weight_layout <= QUOIN_WEIGHTS_HWOI, error,
                "weight_layout is %u, which is not a quoin_weight_layout", desc.weight_layout);
  return QUOIN_OK;
}

struct AxisSizes {
  const char* name;
  size_t input;
  uint32_t pad_begin;
  uint32_t pad_end;
  uint32_t output_pad;
};

quoin_status resolve_axis(const AxisSizes& given, const AxisGeometry& axis, AxisExtent& extent,
                          quoin_error* error) {
  QUOIN_REQUIRE(given.input != 0, error, "%s must be at least 1", given.name);
  QUOIN_SUPPORT(std::max<size_t>({given.input, given.pad_begin, given.pad_end}) <= INT32_MAX, error,
                "the %s and its pads must each be below 2^31", given.name);
  const int64_t most_output_pad = axis.transposed ? std::max(axis.stride, axis.dilation) - 1 : 0;
  QUOIN_REQUIRE(given.output_pad <= most_output_pad, error, "output_pad_%s is %u; %s", given.name,
                given.output_pad,
                axis.transposed ? "it must be below the stride or the dilation"
                                : "only a transposed convolution takes it");
  const auto input = static_cast<int64_t>(given.input);
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t pads = int64_t{given.pad_begin} + given.pad_end;
  if (axis.transposed) {
    extent = {input, (input - 1) * axis.stride + span + given.output_pad - pads, 0,
              given.pad_begin};
    QUOIN_REQUIRE(extent.output_size > 0, error, "the pads crop the output's whole %s", given.name);
  } else {
    QUOIN_REQUIRE(input + pads >= span, error,
                  "the padded %s is smaller than the dilated kernel, so the output is empty",
                  given.name);
    extent = {input, (input + pads - span) / axis.stride + 1, given.pad_begin, 0};
  }
  QUOIN_SUPPORT(extent.output_size <= INT32_MAX, error, "the output's %s must be below 2^31",
                given.name);
  return QUOIN_OK;
}

size_t inputs_under_kernel(const AxisGeometry& axis, const AxisExtent& extent) {
  const int64_t span = (axis.kernel - 1) * axis.dilation / (axis.transposed ? axis.stride : 1) + 1;
  return static_cast<size_t>(std::min(span, extent.input_size));
}

struct TensorSizes {
  const char* pixel_name;
  const char* row_name;
  quoin_layout layout;
  quoin_type type;
  size_t channels;
  int64_t height;
  int64_t width;
  size_t pixel_stride;
  size_t row_stride;
};

quoin_status resolve_strides(TensorSizes given, size_t batch, ImageStrides& strides,
                             quoin_error* error) {
  const bool nchw = given.layout == QUOIN_LAYOUT_NCHW;
  QUOIN_REQUIRE(!nchw || (given.pixel_stride == 0 && given.row_stride == 0), error,
                "%s and %s must be 0 for NCHW", given.pixel_name, given.row_name);
  const auto width = static_cast<size_t>(given.width);
  const size_t channels = nchw ? 1 : given.channels;
  QUOIN_TRY(resolve_stride(given.pixel_stride, channels, given.pixel_name, error));
  if (given.row_stride == 0) given.row_stride = (Size(width) * given.pixel_stride).value();
  QUOIN_TRY(resolve_stride(given.row_stride, Size(width - 1) * given.pixel_stride + channels,
                           given.row_name, error));
  const size_t size = type_size(given.type);
  const Size image = Size(given.row_stride) * static_cast<size_t>(given.height) *
                     (nchw ? given.channels : 1) * size;
  QUOIN_SUPPORT((image * std::max<size_t>(batch, 1) + Size(given.pixel_stride) * size).fits(),
                error, "batch, height, width and %s overflow the address space", given.pixel_name);
  strides = {image.value(), given.row_stride * size, given.pixel_stride * size,
             nchw ? image.value() / given.channels : size};
  // One channel lies the same in both layouts.
  if (given.channels == 1) strides.channel = size;
  return QUOIN_OK;
}

}  // namespace

quoin_status check_conv2d(const quoin_conv2d_desc& desc, bool transposed, Data data,
                          ChannelSummary& summary, quoin_error* error) {
  QUOIN_TRY(check_types(desc, error));
  QUOIN_TRY(check_geometry(desc, transposed, error));
  QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
  const Size depth =
      Size(desc.input_channels / desc.groups) * desc.kernel_height * desc.kernel_width;
  const Size count = depth * desc.output_channels;
  QUOIN_SUPPORT(count.fits() && count.value() <= kMostWeights, error,
                "channels times kernel size is past the limit of %zu weights", kMostWeights);

  const size_t channels = desc.output_channels;
  const quoin_weight_quantization& quantization = desc.weight_quantization;
  QUOIN_TRY(check_pointer(desc.weights, data == Data::kOptional, type_size(desc.weight_type),
                          "weights", error));
  QUOIN_TRY(check_bias(desc.bias, desc.bias_type, channels, data, error));
  QUOIN_TRY(check_weight_quantization(quantization, desc.weight_type, channels, data, error));
  const OutputStage stage = output_stage(desc);
  QUOIN_TRY(summarize_channels(stage, quantization.scales, quantization.scale_count, desc.bias,
                               channels, depth, summary, error));
  if (desc.input_type == QUOIN_TYPE_F32 || desc.flags != 0) return QUOIN_OK;
  return check_input_quantization(desc.input_quantization, desc.input_type, stage, summary, error);
}

ConvLayer layer_of(const quoin_conv2d_desc& desc, bool transposed) {
  return {{desc.kernel_height, desc.stride_height, desc.dilation_height, transposed},
          {desc.kernel_width, desc.stride_width, desc.dilation_width, transposed},
          desc.groups,
          desc.input_channels,
          desc.output_channels,
          desc.input_type,
          desc.output_type,
          desc.input_layout == QUOIN_LAYOUT_NCHW && desc.input_channels > 1,
          desc.output_layout == QUOIN_LAYOUT_NCHW &&
              (desc.output_channels > 1 || desc.post_op_count != 0),
          is_8_bit(desc.weight_type) && has_zero_points(desc.weight_quantization, desc.weight_type),
          desc.post_op_count != 0,
          (desc.flags & QUOIN_FLAG_F32_WINOGRAD) != 0,
          (desc.flags & QUOIN_FLAG_F32_AS_BF16) != 0};
}

Filter filter_of(const quoin_conv2d_desc& desc, bool transposed) {
  enum : uint8_t { kO, kI, kH, kW };
  constexpr uint8_t kOrders[][4] = {
      {kO, kH, kW, kI}, {kO, kI, kH, kW}, {kI, kO, kH, kW}, {kH, kW, kI, kO}, {kH, kW, kO, kI}};
  const size_t inputs = desc.input_channels / desc.groups;
  const size_t outputs = desc.output_channels / desc.groups;
  const size_t sizes[] = {transposed ? outputs : desc.output_channels,
                          transposed ? desc.input_channels : inputs, desc.kernel_height,
                          desc.kernel_width};
  size_t strides[4] = {};
  size_t stride = type_size(desc.weight_type);
  for (size_t position = 4; position-- > 0;) {
    const uint8_t axis = kOrders[desc.weight_layout][position];
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  return {static_cast<const uint8_t*>(desc.weights),
          desc.weight_type,
          inputs,
          outputs,
          transposed ? inputs * strides[kI] : outputs * strides[kO],
          strides[kO],
          strides[kI],
          strides[kH],
          strides[kW],
          desc.weight_quantization,
          desc.bias};
}

quoin_status resolve_conv2d_sizes(const quoin_conv2d_sizes& given, const ConvLayer& layer,
                                  const ConvFormats& formats, ConvSizes& sizes,
                                  quoin_error* error) {
  QUOIN_REQUIRE(given.winograd <= QUOIN_WINOGRAD_NEVER, error,
                "winograd is %u, which is not a quoin_winograd_choice", given.winograd);
  QUOIN_REQUIRE(given.reserved == 0, error, "reserved must be 0");
  sizes.winograd = static_cast<Preference>(given.winograd);
  sizes.batch = given.batch;
  QUOIN_TRY(resolve_axis(
      {"height", given.height, given.pad_top, given.pad_bottom, given.output_pad_height}, layer.y,
      sizes.y, error));
  QUOIN_TRY(
      resolve_axis({"width", given.width, given.pad_left, given.pad_right, given.output_pad_width},
                   layer.x, sizes.x, error));
  const Size window = Size(inputs_under_kernel(layer.y, sizes.y)) *
                      inputs_under_kernel(layer.x, sizes.x) * layer.input_channels *
                      type_size(layer.input_type);
  QUOIN_SUPPORT(window.value() <= kLargestWindowBytes || given.batch == 0, error,
                "one dilated kernel spans more than 128 MiB of input");
  QUOIN_TRY(resolve_strides({"input_pixel_stride", "input_row_stride", formats.input_layout,
                             layer.input_type, layer.input_channels, sizes.y.input_size,
                             sizes.x.input_size, given.input_pixel_stride, given.input_row_stride},
                            given.batch, sizes.input, error));
  return resolve_strides({"output_pixel_stride", "output_row_stride", formats.output_layout,
                          formats.output_type, layer.output_channels, sizes.y.output_size,
                          sizes.x.output_size, given.output_pixel_stride, given.output_row_stride},
                         given.batch, sizes.output, error);
}

}  // namespace quoin

int quoin_conv2d_axis_is_bias(quoin_layout output_layout, int32_t axis) {
  const int32_t from_start = axis < 0 ? axis + 4 : axis;
  return (output_layout == QUOIN_LAYOUT_NCHW && from_start == 1) ||
                 (output_layout == QUOIN_LAYOUT_NHWC && from_start == 3)
             ? 1
             : 0;
}

int quoin_conv2d_addend_is_bias(quoin_layout output_layout, uint32_t output_channels,
                                const quoin_shape* addend) {
  if (addend == nullptr || addend->rank > 4 || output_layout > QUOIN_LAYOUT_NCHW) return 0;
  for (size_t axis = 0; axis < addend->rank; ++axis) {
    const auto from_end = static_cast<int32_t>(axis) - static_cast<int32_t>(addend->rank);
    const bool spans_channels = addend->dims[axis] == output_channels &&
                                quoin_conv2d_axis_is_bias(output_layout, from_end) != 0;
    if (addend->dims[axis] != 1 && !spans_channels) return 0;
  }
  return 1;
}
