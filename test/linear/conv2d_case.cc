#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

// Indexed by quoin_weight_layout.
constexpr const char* kWeightOrders[] = {"OHWI", "OIHW", "IOHW", "HWIO", "HWOI"};

size_t output_size(bool transposed, int64_t size, int64_t kernel, int64_t stride, int64_t dilation,
                   int64_t pads, int64_t extra) {
  const int64_t reach = (kernel - 1) * dilation + 1;
  if (transposed) return std::max<int64_t>(0, (size - 1) * stride + reach - pads + extra);
  return size + pads < reach ? 0 : (size + pads - reach) / stride + 1;
}

Offsets image_offsets(const Dims& dims, quoin_layout layout, size_t pixel_stride,
                      size_t row_stride) {
  const size_t plane = dims[1] * dims[2];
  if (layout == QUOIN_LAYOUT_NCHW) return strided(dims, {plane * dims[3], dims[2], 1, plane});
  if (pixel_stride == 0) pixel_stride = dims[3];
  if (row_stride == 0) row_stride = dims[2] * pixel_stride;
  return strided(dims, {dims[1] * row_stride, row_stride, pixel_stride, 1});
}

Offsets weight_offsets(const ConvCase& conv) {
  const size_t groups = conv.desc.groups;
  const size_t outputs = conv.desc.output_channels / groups;
  const size_t inputs = conv.desc.input_channels / groups;
  // The groups lie along O in a forward convolution and along I in a transposed one.
  const std::string names = "OHWI";
  const Dims lengths = {conv.transposed ? outputs : groups * outputs, conv.desc.kernel_height,
                        conv.desc.kernel_width, conv.transposed ? groups * inputs : inputs};
  Dims strides(4);
  size_t stride = 1;
  for (int position = 3; position >= 0; --position) {
    const size_t axis = names.find(kWeightOrders[conv.desc.weight_layout][position]);
    strides[axis] = stride;
    stride *= lengths[axis];
  }
  const size_t group_stride = conv.transposed ? inputs * strides[3] : outputs * strides[0];
  return strided({groups, outputs, lengths[1], lengths[2], inputs},
                 {group_stride, strides[0], strides[1], strides[2], strides[3]});
}

// Adds the products of one input pixel and one tap to one output pixel.
void add_tap(const ConvCase& conv, size_t input_pixel, size_t tap, size_t output_pixel,
             Sums& sums) {
  const quoin_conv2d_desc& desc = conv.desc;
  const size_t inputs = desc.input_channels / desc.groups;
  const size_t outputs = desc.output_channels / desc.groups;
  const size_t taps = size_t{desc.kernel_height} * desc.kernel_width;
  const double input_zero = conv.layer.input_quantization.zero_point;
  for (size_t group = 0, channel = 0; group < desc.groups; ++group) {
    const double* x = &conv.input[input_pixel * desc.input_channels + group * inputs];
    for (size_t o = 0; o < outputs; ++o, ++channel) {
      const double* w = &conv.weights[(channel * taps + tap) * inputs];
      const double weight_zero = for_channel(conv.layer.zero_points, channel, 0);
      accumulate(x, input_zero, w, weight_zero, inputs, output_pixel * sums.channels + channel,
                 sums);
    }
  }
}

}  // namespace

void ConvCase::set_input(size_t batch, size_t height, size_t width, uint32_t channels) {
  sizes.batch = batch;
  sizes.height = height;
  sizes.width = width;
  desc.input_channels = channels;
}

void ConvCase::set_kernel(uint32_t height, uint32_t width, uint32_t output_channels) {
  desc.kernel_height = height;
  desc.kernel_width = width;
  desc.output_channels = output_channels;
}

void ConvCase::set_stride(uint32_t both) { desc.stride_height = desc.stride_width = both; }

void ConvCase::set_padding(uint32_t top, uint32_t left, uint32_t bottom, uint32_t right) {
  sizes.pad_top = top;
  sizes.pad_left = left;
  sizes.pad_bottom = bottom;
  sizes.pad_right = right;
}

Dims ConvCase::input_dims() const {
  return {sizes.batch, sizes.height, sizes.width, desc.input_channels};
}

Dims ConvCase::output_dims() const {
  return {sizes.batch,
          output_size(transposed, static_cast<int64_t>(sizes.height), desc.kernel_height,
                      desc.stride_height, desc.dilation_height, sizes.pad_top + sizes.pad_bottom,
                      sizes.output_pad_height),
          output_size(transposed, static_cast<int64_t>(sizes.width), desc.kernel_width,
                      desc.stride_width, desc.dilation_width, sizes.pad_left + sizes.pad_right,
                      sizes.output_pad_width),
          desc.output_channels};
}

Dims ConvCase::weight_dims() const {
  return {desc.output_channels, desc.kernel_height, desc.kernel_width,
          desc.input_channels / desc.groups};
}

uint64_t ConvCase::multiply_adds() const {
  const Dims dims = transposed ? input_dims() : output_dims();
  return uint64_t{dims[0]} * dims[1] * dims[2] * product(weight_dims());
}

std::string to_string(const ConvCase& conv) {
  const quoin_conv2d_desc& d = conv.desc;
  const quoin_conv2d_sizes& s = conv.sizes;
  return format(
      "%s %s -> %s, layouts %u -> %u, kernel %ux%u %s, stride %ux%u, dilation %ux%u, %u groups, "
      "pads %u %u %u %u, output pads %u %u, pixel strides %zu -> %zu, row strides %zu -> %zu; %s",
      conv.transposed ? "conv2d_transpose" : "conv2d", to_string(conv.input_dims()).c_str(),
      to_string(conv.output_dims()).c_str(), d.input_layout, d.output_layout, d.kernel_height,
      d.kernel_width, kWeightOrders[d.weight_layout], d.stride_height, d.stride_width,
      d.dilation_height, d.dilation_width, d.groups, s.pad_top, s.pad_left, s.pad_bottom,
      s.pad_right, s.output_pad_height, s.output_pad_width, s.input_pixel_stride,
      s.output_pixel_stride, s.input_row_stride, s.output_row_stride,
      to_string(conv.layer).c_str());
}

void draw_values(ConvCase& conv) {
  conv.input = rng().values(conv.layer.input_type, product(conv.input_dims()));
  conv.weights = rng().values(conv.layer.weight_type, product(conv.weight_dims()));
}

// A tap links pixel p of the coarse image with pixel p * stride + tap * dilation - pad of the fine
// one. Forward gathers from the fine image; transposed scatters into it.
Sums reference(const ConvCase& conv) {
  const quoin_conv2d_desc& desc = conv.desc;
  const Dims coarse = conv.transposed ? conv.input_dims() : conv.output_dims();
  const Dims fine = conv.transposed ? conv.output_dims() : conv.input_dims();
  Sums sums = zero_sums(conv.layer, product(conv.output_dims()), desc.output_channels,
                        product(conv.weight_dims()) / desc.output_channels);
  for (size_t pixel = 0; pixel < coarse[0] * coarse[1] * coarse[2]; ++pixel) {
    const size_t image = pixel / coarse[2] / coarse[1];
    const size_t top = pixel / coarse[2] % coarse[1] * desc.stride_height - conv.sizes.pad_top;
    const size_t left = pixel % coarse[2] * desc.stride_width - conv.sizes.pad_left;
    for (size_t ky = 0; ky < desc.kernel_height; ++ky) {
      for (size_t kx = 0; kx < desc.kernel_width; ++kx) {
        const size_t y = top + ky * desc.dilation_height;
        const size_t x = left + kx * desc.dilation_width;
        if (y >= fine[1] || x >= fine[2]) continue;  // Negative positions have wrapped around.
        const size_t fine_pixel = (image * fine[1] + y) * fine[2] + x;
        add_tap(conv, conv.transposed ? pixel : fine_pixel, ky * desc.kernel_width + kx,
                conv.transposed ? fine_pixel : pixel, sums);
      }
    }
  }
  return sums;
}

quoin_status create(const ConvCase& conv, Operator& op, const quoin_context* given) {
  const LayerArrays arrays(conv.layer);
  const Tensor weights(conv.layer.weight_type, weight_offsets(conv), rng().guard(), conv.weights);
  quoin_conv2d_desc desc = conv.desc;
  arrays.describe(desc);
  desc.weights = weights.data();
  const quoin_status checked =
      (conv.transposed ? quoin_conv2d_transpose_check : quoin_conv2d_check)(given, &desc, nullptr);
  const quoin_status created =
      (conv.transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create)(given, &desc,
                                                                              op.out(), error());
  EXPECT_TRUE(checked == QUOIN_OK || checked == created) << "check and create disagree";
  return created;
}

void compute(const ConvCase& conv, quoin_operator* op, size_t threads, Values& result) {
  quoin_conv2d_sizes sizes = conv.sizes;
  sizes.max_threads = threads;
  quoin_plan plan;
  ASSERT_OK(quoin_conv2d_reshape(op, &sizes, &plan, error()));
  const Dims dims = conv.output_dims();
  const Dims planar = {dims[0], dims[3], dims[1], dims[2]};
  ASSERT_EQ(to_dims(plan.output_shape),
            conv.desc.output_layout == QUOIN_LAYOUT_NCHW ? planar : dims);

  const Tensor input(conv.layer.input_type,
                     image_offsets(conv.input_dims(), conv.desc.input_layout,
                                   sizes.input_pixel_stride, sizes.input_row_stride),
                     rng().guard(), conv.input);
  const Tensor output(conv.layer.output_type,
                      image_offsets(dims, conv.desc.output_layout, sizes.output_pixel_stride,
                                    sizes.output_row_stride),
                      rng().guard());
  const Workspace workspace(plan, rng());
  quoin_conv2d_buffers buffers = QUOIN_CONV2D_BUFFERS_INIT;
  buffers.input = input.data();
  buffers.output = output.data();
  workspace.lend_to(buffers);
  if ((conv.layer.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0) {
    buffers.input_quantization = conv.layer.input_quantization;
  }
  ASSERT_OK(quoin_conv2d_setup(op, &buffers, error()));
  ASSERT_OK(run(op, threads, error()));
  result = output.get();
}

void expect_output(const ConvCase& conv, const Expected& expected) {
  SCOPED_TRACE(to_string(conv));
  Operator op;
  ASSERT_OK(create(conv, op));
  SCOPED_TRACE(quoin_operator_kernels(op));
  expect_on_all_threads(
      expected, [&](size_t threads, Values& result) { compute(conv, op, threads, result); });
}

void expect_reference(const ConvCase& conv) {
  expect_output(conv, finish(conv.layer, reference(conv)));
}

}  // namespace quoin_test
