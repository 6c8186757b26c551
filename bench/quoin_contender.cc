#include "quoin_contender.h"

#include <algorithm>

namespace bench {
namespace {

// A transposed convolution's OHWI is [cout / groups, kh, kw, cin].
Tensor<int8_t> regroup(const Problem& problem) {
  const Layer& layer = problem.layer;
  const size_t run = layer.cin / layer.groups;
  const size_t runs_per_group = problem.weights_s8.size() / layer.cin;
  Tensor<int8_t> weights(problem.weights_s8.size());
  for (size_t group = 0; group < layer.groups; ++group) {
    for (size_t i = 0; i < runs_per_group; ++i) {
      std::copy_n(&problem.weights_s8[(group * runs_per_group + i) * run], run,
                  &weights[i * layer.cin + group * run]);
    }
  }
  return weights;
}

#define END_OF(type, field) \
  constexpr size_t first_size(const type&) { return offsetof(type, field) + sizeof(type::field); }
END_OF(quoin_conv2d_desc, reserved)
END_OF(quoin_conv2d_sizes, output_row_stride)
END_OF(quoin_conv2d_buffers, input_quantization)
END_OF(quoin_matmul_desc, packed_size)
END_OF(quoin_matmul_sizes, weight_row_stride)
END_OF(quoin_matmul_buffers, weight_quantization)
END_OF(quoin_convert_desc, qp8)
END_OF(quoin_convert_sizes, output_row_stride)
END_OF(quoin_convert_buffers, given_count)

// A struct of the length that it had in release 1.0.0, which every build accepts.
template <typename Struct>
Struct first_release(Struct defaults) {
  defaults.struct_size = first_size(defaults);
  return defaults;
}

template <typename Buffers>
Buffers with_tensors(Buffers buffers, const void* input, void* output) {
  buffers.input = input;
  buffers.output = output;
  return buffers;
}

}  // namespace

QuoinContender::QuoinContender(const Problem& problem, const Machine& machine, ConvOptions options,
                               const Build& build)
    : problem_(problem),
      layer_(problem.layer),
      options_(options),
      build_(build),
      op_(machine, build),
      output_(problem.output_bytes()) {
  if (layer_.op == Op::kConvTranspose && layer_.groups > 1) regrouped_weights_ = regroup(problem);
  if (layer_.op == Op::kConvert) row_quantization_.resize(layer_.y.size);
  if (options.weight_zero_points) weight_zero_points_ = random_bytes(layer_.cout, 5);
  if (problem.f32_winograd) {
    conv_flags_ = QUOIN_FLAG_F32_WINOGRAD;
    const quoin_conv2d_desc desc = conv_desc();
    // A build from before the flag runs its plain convolution.
    if (&build != &kThisBuild && build.quoin_conv2d_check(nullptr, &desc, nullptr) != QUOIN_OK) {
      conv_flags_ = 0;
    }
  }
}

quoin_conv2d_desc QuoinContender::conv_desc() const {
  auto desc = first_release<quoin_conv2d_desc>(QUOIN_CONV2D_DESC_INIT);
  desc.input_channels = layer_.cin;
  desc.output_channels = layer_.cout;
  desc.groups = layer_.groups;
  desc.kernel_height = layer_.y.kernel;
  desc.kernel_width = layer_.x.kernel;
  desc.stride_height = layer_.y.stride;
  desc.stride_width = layer_.x.stride;
  desc.dilation_height = layer_.y.dilation;
  desc.dilation_width = layer_.x.dilation;
  desc.flags = conv_flags_;
  if (options_.nchw) desc.input_layout = desc.output_layout = QUOIN_LAYOUT_NCHW;
  if (problem_.path == Path::kF32) {
    desc.input_type = desc.weight_type = desc.output_type = desc.bias_type = QUOIN_TYPE_F32;
    desc.weights = problem_.weights_f32.data();
    desc.bias = problem_.bias_f32.data();
    return desc;
  }
  const int32_t offset = options_.is_signed ? 0 : kUnsignedOffset;
  desc.input_type = desc.output_type = options_.is_signed ? QUOIN_TYPE_S8 : QUOIN_TYPE_U8;
  desc.input_quantization.zero_point = kSignedZeroPoint + offset;
  desc.output_quantization.zero_point = offset;
  desc.weight_type = QUOIN_TYPE_S8;
  desc.weights = (regrouped_weights_.empty() ? problem_.weights_s8 : regrouped_weights_).data();
  desc.weight_quantization = {problem_.channel_scales.data(), weight_zero_points_.data(),
                              layer_.cout, weight_zero_points_.size()};
  desc.bias_type = QUOIN_TYPE_S32;
  desc.bias = problem_.bias_s32.data();
  return desc;
}

quoin_matmul_desc QuoinContender::matmul_desc() const {
  auto desc = first_release<quoin_matmul_desc>(QUOIN_MATMUL_DESC_INIT);
  desc.input_type = desc.output_type = desc.bias_type = QUOIN_TYPE_F32;
  desc.k = layer_.cin;
  desc.n = layer_.cout;
  desc.bias = problem_.bias_f32.data();
  if (problem_.path == Path::kF32) {
    desc.weight_type = QUOIN_TYPE_F32;
    desc.weights = problem_.weights_f32.data();
  } else if (problem_.path == Path::kDynInt8) {
    desc.weight_type = QUOIN_TYPE_S8;
    desc.weights = problem_.weights_s8.data();
    desc.weight_quantization = {problem_.channel_scales.data(), nullptr, layer_.cout, 0};
  } else {
    const Tensor<uint16_t>& scales = problem_.block_scales_f16;
    desc.weight_type = QUOIN_TYPE_U4;
    desc.weights = problem_.weights_u4.data();
    desc.weight_quantization = {scales.data(), nullptr, scales.size(), 0};
    desc.block_size = kBlockSize;
    desc.scale_type = QUOIN_TYPE_F16;
    // The peers quantize by row. So do the releases that lack this flag.
    desc.flags = QUOIN_FLAG_QUANTIZE_BY_ROW;
    if (build_.quoin_matmul_check(nullptr, &desc, nullptr) != QUOIN_OK) desc.flags = 0;
  }
  return desc;
}

void QuoinContender::create() {
  if (layer_.is_convolution()) {
    op_.create(
        layer_.op == Op::kConv ? build_.quoin_conv2d_create : build_.quoin_conv2d_transpose_create,
        conv_desc());
  } else if (layer_.op == Op::kMatmul) {
    op_.create(build_.quoin_matmul_create, matmul_desc());
  } else {
    auto desc = first_release<quoin_convert_desc>(QUOIN_CONVERT_DESC_INIT);
    desc.input_type = QUOIN_TYPE_F32;
    desc.output_type = QUOIN_TYPE_QDU8;
    op_.create(build_.quoin_convert_create, desc);
  }
}

void QuoinContender::reshape() {
  if (layer_.is_convolution()) {
    auto sizes = first_release<quoin_conv2d_sizes>(QUOIN_CONV2D_SIZES_INIT);
    sizes.height = layer_.y.size;
    sizes.width = layer_.x.size;
    sizes.pad_top = sizes.pad_bottom = layer_.y.pad;
    sizes.pad_left = sizes.pad_right = layer_.x.pad;
    sizes.output_pad_height = layer_.y.output_pad;
    sizes.output_pad_width = layer_.x.output_pad;
    op_.reshape(build_.quoin_conv2d_reshape, sizes);
  } else if (layer_.op == Op::kMatmul) {
    auto sizes = first_release<quoin_matmul_sizes>(QUOIN_MATMUL_SIZES_INIT);
    sizes.input_shape = {2, {layer_.y.size, layer_.cin}};
    op_.reshape(build_.quoin_matmul_reshape, sizes);
  } else {
    auto sizes = first_release<quoin_convert_sizes>(QUOIN_CONVERT_SIZES_INIT);
    sizes.rows = layer_.y.size;
    sizes.channels = layer_.cin;
    op_.reshape(build_.quoin_convert_reshape, sizes);
  }
}

void QuoinContender::prepare() {
  reshape();
  const void* input = problem_.input_f32.data();
  if (problem_.path == Path::kInt8) {
    input = problem_.input_u8.data();
    if (options_.is_signed) input = problem_.input_s8.data();
  }
  if (layer_.is_convolution()) {
    op_.setup(build_.quoin_conv2d_setup,
              with_tensors(first_release<quoin_conv2d_buffers>(QUOIN_CONV2D_BUFFERS_INIT), input,
                           output_.data()));
  } else if (layer_.op == Op::kMatmul) {
    op_.setup(build_.quoin_matmul_setup,
              with_tensors(first_release<quoin_matmul_buffers>(QUOIN_MATMUL_BUFFERS_INIT), input,
                           output_.data()));
  } else {
    auto buffers = first_release<quoin_convert_buffers>(QUOIN_CONVERT_BUFFERS_INIT);
    buffers.computed = row_quantization_.data();
    op_.setup(build_.quoin_convert_setup, with_tensors(buffers, input, output_.data()));
  }
}

std::vector<float> QuoinContender::result() const {
  if (layer_.op != Op::kConvert) return problem_.decode(output_, options_.is_signed);
  return dequantize_rows(layer_, output_, false, row_quantization_.data());
}

}  // namespace bench
