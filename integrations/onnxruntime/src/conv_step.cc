// Conv, ConvTranspose, QLinearConv and ConvInteger.
#include <quoin/conv2d.h>

#include <algorithm>

#include "bands.h"
#include "padding.h"
#include "shared_weights.h"
#include "window.h"

namespace quoin_ort {
namespace {

Channels channels_of(const Node& node) {
  const Dims& dims = weight_operand(node)->dims;
  require(dims.size() == 3 || dims.size() == 4, "the convolution is not 1-D or 2-D");
  const bool transposed = node.op == "ConvTranspose";
  Channels channels;
  channels.weight_axis = transposed ? 1 : 0;
  channels.groups = transposed ? narrow(node.integer("group", 1)) : 1;
  channels.count = narrow(dims[channels.weight_axis]) * channels.groups;
  require(channels.count <= 1 << 24, "there are more than 2^24 channels");
  channels.trailing = dims.size() - 2;
  channels.output_rank = dims.size();
  return channels;
}

quoin_layout layout_of(const Value* value) {
  return value->channels_last ? QUOIN_LAYOUT_NHWC : QUOIN_LAYOUT_NCHW;
}

// Quoin's 1-D convolutions are 2-D ones of height 1.
int64_t height_of(const Tensor& tensor) { return tensor.rank() == 4 ? tensor.dims[2] : 1; }

Tensor as_image(Tensor tensor) {
  if (tensor.rank() == 3) {
    tensor.dims.insert(tensor.dims.begin() + 2, 1);
    tensor.strides.insert(tensor.strides.begin() + 2, 0);
  }
  return in_memory_order(tensor);
}

class ConvStep : public BandedStep {
 public:
  ConvStep(const Node& node, const Settings& settings)
      : BandedStep(node),
        transposed_(node.op == "ConvTranspose"),
        layer_(node, channels_of(node), nodes) {
    require(layer_.weights->constant, "the weights are not constant");
    const Dims& dims = layer_.weights->dims;
    windows_ = read_windows(node, dims);
    if (!transposed_ && windows_[1].mode == Window::Mode::kExplicit) fold_padding();
    inputs = layer_.inputs();
    scale_comes_at_run_time_ = inputs.back() != nullptr;
    outputs = {layer_.output};
    layouts = Layouts::kAny;

    const auto& [height, width] = windows_;
    layer_.describe(desc_);
    desc_.weight_layout = transposed_ ? QUOIN_WEIGHTS_IOHW : QUOIN_WEIGHTS_OIHW;
    desc_.groups = narrow(node.integer("group", 1));
    const uint32_t all = narrow(dims[0]);
    const uint32_t grouped = narrow(int64_t{narrow(dims[1])} * desc_.groups);
    desc_.input_channels = transposed_ ? all : grouped;
    desc_.output_channels = transposed_ ? grouped : all;
    desc_.kernel_height = height.kernel;
    desc_.kernel_width = width.kernel;
    desc_.stride_height = height.stride;
    desc_.stride_width = width.stride;
    desc_.dilation_height = height.dilation;
    desc_.dilation_width = width.dilation;
    call(transposed_ ? quoin_conv2d_transpose_check : quoin_conv2d_check, settings.context, &desc_);
    check_output_padding();
    if (host_has_a_fast_kernel()) depth = product(dims) / desc_.output_channels;
    if (settings.f32_winograd && desc_.input_type == QUOIN_TYPE_F32)
      desc_.flags |= QUOIN_FLAG_F32_WINOGRAD;
  }

  void create(const Settings& settings) override {
    desc_.input_layout = layout_of(inputs[0]);
    desc_.output_layout = layout_of(outputs[0]);
    if (inputs[0]->channels_last) reads = Strides::kRows;
    if (outputs[0]->channels_last) writes = Strides::kRows;
    const auto create_from = [&](const quoin_conv2d_desc& desc) {
      create_layer(transposed_ ? quoin_conv2d_transpose_create : quoin_conv2d_create, settings,
                   desc);
      return op_.get();
    };
    if (layer_.weights->shared) {
      settings.weights->share_convolution(*layer_.weights, transposed_, desc_, create_from);
    } else {
      create_from(desc_);
    }
  }

 private:
  Dims result_dims(const Shapes& shapes) const override {
    Dims dims = shapes.dims(0);
    require(dims.size() == rank() && dims[1] == desc_.input_channels,
            "the input's rank or channels do not fit the weights");
    dims[1] = desc_.output_channels;
    if (rank() == 4) dims[2] = windows_[0].output(dims[2]);
    dims.back() = windows_[1].output(dims.back());
    return dims;
  }

  void plan_result(Planner& planner, const Destination& destination) const override {
    const Tensor& input = planner.input(0);
    plan_rows(planner, input, windows_[0].padding(height_of(input)), destination);
  }

  // Dense windows over many channels are busy enough, and may use tiles of several rows.
  std::optional<size_t> bytes_to_keep_in_cache() const override {
    const bool is_light = desc_.kernel_height == 1 || desc_.input_channels <= 4 * desc_.groups;
    if (transposed_ || rank() != 4 || !is_light) return std::nullopt;
    return layer_.weights->bytes();
  }

  const Window& vertical_window() const override { return windows_[0]; }

  void plan_rows(Planner& planner, const Tensor& input, Padding vertical,
                 const Destination& destination) const override {
    const Tensor& output = destination.output;
    const Padding horizontal = windows_[1].padding(input.dims.back());

    quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
    sizes.batch = input.dims[0];
    sizes.height = height_of(input);
    sizes.width = input.dims.back();
    sizes.pad_top = vertical.begin;
    sizes.pad_bottom = vertical.end;
    sizes.output_pad_height = vertical.extra;
    sizes.pad_left = horizontal.begin;
    sizes.pad_right = horizontal.end;
    sizes.output_pad_width = horizontal.extra;
    if (input.channels_last) sizes.input_pixel_stride = input.row_stride();
    if (output.channels_last) sizes.output_pixel_stride = output.row_stride();
    launch(planner, destination, quoin_conv2d_reshape, sizes, quoin_conv2d_setup, as_image,
           [input](const Frame& frame) {
             quoin_conv2d_buffers buffers = QUOIN_CONV2D_BUFFERS_INIT;
             buffers.input = frame.data(input);
             return buffers;
           });
  }

  Layer::InputQuantization input_quantization(const Planner& planner) const override {
    return layer_.input_quantization(planner);
  }

  // It runs other quantized layers in float, or not at all.
  bool host_has_a_fast_kernel() const {
    const auto* first = static_cast<const uint8_t*>(desc_.weight_quantization.zero_points);
    const uint8_t* last = first + desc_.weight_quantization.zero_point_count;
    return !transposed_ && desc_.input_type == desc_.output_type &&
           std::adjacent_find(first, last, std::not_equal_to<>()) == last;
  }

  void fold_padding() {
    const Dims pads = take_zero_padding(layer_.input, layer_.input_zero(), rank(), nodes);
    for (size_t i = 0; i < pads.size() / 2; ++i) {
      Padding& given = windows_[2 - pads.size() / 2 + i].given;
      given.begin = narrow(given.begin + pads[i]);
      given.end = narrow(given.end + pads[pads.size() / 2 + i]);
    }
  }

  size_t rank() const { return layer_.weights->dims.size(); }

  // Quoin checks this at reshape, which is too late to hand the node back.
  void check_output_padding() const {
    const Dims& dims = layer_.input->dims;
    for (size_t from_end = 1; from_end <= rank() - 2; ++from_end) {
      const Window& window = windows_[2 - from_end];
      const int64_t size = dims.size() == rank() ? dims[rank() - from_end] : -1;
      const Padding padding = size < 0 ? window.given : window.padding(size);
      require(padding.extra < std::max(window.stride, window.dilation),
              "the output padding is not below the stride or dilation");
    }
  }

  bool transposed_;
  Layer layer_;
  std::array<Window, 2> windows_;
  quoin_conv2d_desc desc_ = QUOIN_CONV2D_DESC_INIT;
};

const Matcher kMatcher(Round::kLayer, {"Conv", "ConvTranspose", "QLinearConv", "ConvInteger"},
                       construct<ConvStep>);

}  // namespace
}  // namespace quoin_ort
