// Convolutions and matrix products.
#include <algorithm>
#include <cstring>

#include "operators.h"

namespace quoin_litert {
namespace {

constexpr size_t kWeights = 1;

// Checks the types of a layer's input, weights and output.
class Layer {
 public:
  Layer(Lowering& node, size_t input_place) : node_(node), input_(node.input_tensor(input_place)) {
    input = node.input(input_place, kReals);
    require(node.output_tensor().type == input_.type, "its input and output differ in type");
    output = node.output(0, kReals);
    const abi::Tensor& weights = node.input_tensor(kWeights);
    const bool are_codes = (kind_of(weights) & (kCodes | kOtherCodes)) != 0;
    const bool is_signed = are_codes && weights.type != abi::kUInt8;
    const bool match = input_.type == abi::kUInt8
                           ? weights.type == abi::kUInt8 && kind_of(weights) == kCodes
                           : is_signed || (is_float() && (kind_of(weights) & kFloats) != 0);
    if (!match) {
      throw Error("its input is " + describe_kind(input_) + " and its weights are " +
                  describe_kind(weights));
    }
    require(is_float() || blockwise_of(weights) == nullptr, "blockwise weights need a float input");
    if (is_float() && are_codes) rounding = QUOIN_INPUT_BY_ROW;
  }

  bool is_float() const { return (kind_of(input_) & kFloats) != 0; }

  Dims weight_dims(size_t rank) const {
    Dims dims = dims_of(node_.input_tensor(kWeights));
    require(dims.size() == rank, "its weights have the wrong rank");
    require(element_count(dims) != 0, "its weights are empty");
    return dims;
  }

  // `axis` has the output channels.
  quoin_value weights(const Dims& dims, int axis, bool keeps_nibbles = false) const {
    const abi::Tensor& tensor = node_.input_tensor(kWeights);
    require(node_.is_constant(kWeights), "its weights are not constant");
    if (const abi::AffineQuantization* affine =
            (kind_of(tensor) & kFloats) != 0 ? nullptr : affine_of(tensor)) {
      require(affine->scale->size == 1 || affine->quantized_dimension == axis,
              "the scales of its weights are not by output channel");
      // Most of LiteRT's kernels would ignore them.
      require(tensor.type == abi::kUInt8 ||
                  std::all_of(affine->zero_point->begin(), affine->zero_point->end(),
                              [](int code) { return code == 0; }),
              "its signed weights have zero points");
    }
    return node_.constant(kWeights, dims, keeps_nibbles);
  }

  quoin_value bias(size_t place, int64_t channels) const {
    if (!node_.has_input(place)) return QUOIN_NO_VALUE;
    const abi::Tensor& tensor = node_.input_tensor(place);
    require(node_.is_constant(place), "its bias is not constant");
    require(is_float() ? (kind_of(tensor) & kFloats) != 0 : tensor.type == abi::kInt32,
            "its bias has the wrong type");
    require(element_count(dims_of(tensor)) == static_cast<size_t>(channels),
            "its bias does not have a value for each channel");
    return node_.constant(place, {channels});
  }

  quoin_operation convolution(const quoin_window& window, quoin_weight_layout layout,
                              abi::Activation activation) const {
    quoin_operation operation = with_activation(operation_of(QUOIN_OP_CONVOLUTION), activation);
    operation.as.convolution = {window, layout, 1, 0, {0, 0}, rounding};
    return operation;
  }

  // The model's own figure. The graph checks the input against the weights and the groups.
  int64_t input_channels() const {
    const Dims dims = dims_of(input_);
    require(dims.size() == 4 && dims[3] > 0, "its input is not an image");
    return dims[3];
  }

  quoin_value input;
  quoin_value output;
  quoin_input_rounding rounding = QUOIN_INPUT_STAYS_FLOAT;

 private:
  Lowering& node_;
  const abi::Tensor& input_;
};

template <class Options>
quoin_window dilated_window_of(const Options& options) {
  return window_of(options.padding, options.stride_height, options.stride_width,
                   options.dilation_height_factor, options.dilation_width_factor);
}

// A transposed convolution is the gradient of a forward one, whose output has this many pixels
// fewer than its input before the stride divides them.
int64_t forward_loss(abi::Padding padding, int64_t kernel) {
  return padding == abi::kSame ? 0 : kernel - 1;
}

// Sets the pads that give an output of `sizes`, and returns the input's shape.
Dims fit_to_output(quoin_op_convolution& convolution, abi::Padding padding, const Dims& weights,
                   const Dims& sizes) {
  require(sizes.size() == 4, "its output is not an image");
  quoin_window& window = convolution.window;
  window.padding = QUOIN_PADS_GIVEN;
  Dims input(4, QUOIN_OPEN);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t size = sizes[axis + 1], kernel = weights[axis + 1], stride = window.strides[axis];
    require(size > forward_loss(padding, kernel), "its output is too small");
    input[axis + 1] = (size - forward_loss(padding, kernel) + stride - 1) / stride;
    const int64_t excess = (input[axis + 1] - 1) * stride + kernel - size;
    const int64_t cropped = std::max<int64_t>(excess, 0);
    window.pads_before[axis] = cropped / 2;
    window.pads_after[axis] = cropped - cropped / 2;
    convolution.output_padding[axis] = cropped - excess;
  }
  return input;
}

// The same for an output whose shape is worked out from others. Returns the input, reshaped to
// itself in a way that fails unless its sides fit, since LiteRT would crop differently then.
quoin_value require_fit(Lowering& node, quoin_value input, quoin_value sides,
                        const abi::TransposeConvParams& options, const Dims& weights) {
  const auto list = [&](const Dims& numbers) { return node.integers(numbers, QUOIN_TYPE_S32); };
  const auto compute = [&](const quoin_operation& operation, const Values& inputs) {
    return node.compute(QUOIN_TYPE_S32, operation, inputs);
  };
  const Dims strides = {options.stride_height, options.stride_width};
  const quoin_value rounded_up =
      compute(binary_of(QUOIN_BINARY_ADD),
              {sides, list({strides[0] - 1 - forward_loss(options.padding, weights[1]),
                            strides[1] - 1 - forward_loss(options.padding, weights[2])})});
  const quoin_value fitting = compute(binary_of(QUOIN_BINARY_DIVIDE), {rounded_up, list(strides)});
  const quoin_value shape = compute(along(0, QUOIN_OP_CONCAT), {list({0}), fitting, list({0})});
  return node.add(reshape_of(QUOIN_RESHAPE_COPYING_ZEROS), {input, shape},
                  node.temporary_like(node.input_tensor(2)));
}

}  // namespace

void lower_convolution(Lowering& node) {
  const auto& options = node.options<abi::ConvParams>();
  const Layer layer(node, 0);
  const Dims dims = layer.weight_dims(4);
  quoin_operation operation =
      layer.convolution(dilated_window_of(options), QUOIN_WEIGHTS_OHWI, options.activation);
  require(layer.input_channels() % dims[3] == 0, "its weights do not fit its input's channels");
  operation.as.convolution.groups = layer.input_channels() / dims[3];
  node.add(operation, {layer.input, layer.weights(dims, 0), layer.bias(2, dims[0])}, layer.output);
}

// LiteRT takes the depth multiplier from the shapes too, because converters got the option wrong.
void lower_depthwise_convolution(Lowering& node) {
  const auto& options = node.options<abi::DepthwiseConvParams>();
  const Layer layer(node, 0);
  const Dims dims = layer.weight_dims(4);
  require(dims[0] == 1, "the first size of its weights is not 1");
  quoin_operation operation =
      layer.convolution(dilated_window_of(options), QUOIN_WEIGHTS_HWIO, options.activation);
  operation.as.convolution.groups = layer.input_channels();
  const quoin_value weights = layer.weights({dims[1], dims[2], 1, dims[3]}, 3);
  node.add(operation, {layer.input, weights, layer.bias(2, dims[3])}, layer.output);
}

void lower_transposed_convolution(Lowering& node) {
  const auto& options = node.options<abi::TransposeConvParams>();
  const Layer layer(node, 2);
  const Dims dims = layer.weight_dims(4);
  quoin_operation operation =
      layer.convolution(window_of(options.padding, options.stride_height, options.stride_width),
                        QUOIN_WEIGHTS_OHWI, options.activation);
  quoin_op_convolution& convolution = operation.as.convolution;
  convolution.transposed = 1;
  Values inputs = {layer.input, layer.weights(dims, 0), layer.bias(3, dims[0])};
  require(node.input_tensor(0).type == abi::kInt32, "its output's shape is not int32");
  if (node.is_constant(0)) {
    const Dims sizes = node.constant_integers(0);
    const Dims fitting = fit_to_output(convolution, options.padding, dims, sizes);
    require(sizes[3] == dims[0], "its weights do not fit its output's channels");
    inputs[0] = node.expect(layer.input, node.input_tensor(2), fitting);
  } else {
    const quoin_value sides =
        node.compute(QUOIN_TYPE_S32, operation_of(QUOIN_OP_SLICE),
                     {node.argument(0), node.integers({1}), node.integers({3})});
    inputs[0] = require_fit(node, layer.input, sides, options, dims);
    inputs.insert(inputs.end(), {QUOIN_NO_VALUE, QUOIN_NO_VALUE, sides});
    convolution.window.padding = QUOIN_PADS_SAME_UPPER;
  }
  node.add(operation, inputs, layer.output);
}

// As in XNNPACK's delegate, the model's shapes decide the pads, which a resize then keeps.
void lower_mediapipe_transposed_convolution(Lowering& node) {
  abi::TransposeConvParams options{};
  constexpr size_t kStored = offsetof(abi::TransposeConvParams, activation);
  const size_t size = node.node().custom_options_size;
  require(size >= kStored, "its options are cut short");
  std::memcpy(&options, node.node().options, std::min(size, sizeof(options)));
  require(options.activation == abi::kNoActivation, "it has a fused activation");
  const Layer layer(node, 0);
  const Dims dims = layer.weight_dims(4);
  quoin_operation operation =
      layer.convolution(window_of(options.padding, options.stride_height, options.stride_width),
                        QUOIN_WEIGHTS_OHWI, abi::kNoActivation);
  operation.as.convolution.transposed = 1;
  const Dims fitting =
      fit_to_output(operation.as.convolution, options.padding, dims, node.node().first_output_dims);
  const Dims given = node.likely_dims(0).value_or(fitting);
  require(given.size() == 4 && given[1] == fitting[1] && given[2] == fitting[2],
          "its input and output do not fit its strides");
  node.add(operation, {layer.input, layer.weights(dims, 0), layer.bias(2, dims[0])}, layer.output);
}

void lower_fully_connected(Lowering& node) {
  const auto& options = node.options<abi::FullyConnectedParams>();
  require(options.weights_format == 0, "its weights are shuffled");
  const Layer layer(node, 0);
  const Dims dims = layer.weight_dims(2);
  quoin_value rows = layer.input;
  if (!options.keep_num_dims) {
    rows = node.add(reshape_of(QUOIN_RESHAPE_TO), {rows, node.integers({-1, dims[1]})},
                    node.temporary_like(node.input_tensor()));
  }
  quoin_operation product = operation_of(QUOIN_OP_PRODUCT);
  product.as.product = {0, 1, layer.rounding};
  const quoin_value weights = node.is_constant(kWeights)
                                  ? layer.weights(dims, 0, layer.is_float())
                                  : node.input(kWeights, layer.is_float() ? kFloats : kCodes);
  if (layer.is_float() && node.has_input(2) && !node.is_constant(2)) {
    node.add(with_activation(binary_of(QUOIN_BINARY_ADD), options.activation),
             {node.compute(QUOIN_TYPE_F32, product, {rows, weights}), node.input(2, kFloats)},
             layer.output);
  } else {
    node.add(with_activation(product, options.activation), {rows, weights, layer.bias(2, dims[0])},
             layer.output);
  }
}

void lower_batch_matmul(Lowering& node) {
  const auto& options = node.options<abi::BatchMatMulParams>();
  const Layer layer(node, 0);
  quoin_operation product = operation_of(QUOIN_OP_PRODUCT);
  product.as.product = {options.adj_x, options.adj_y, layer.rounding};
  require(layer.rounding == QUOIN_INPUT_STAYS_FLOAT ||
              quantization_of(node.input_tensor(kWeights)).zero_point == 0,
          "its signed weights have zero points");
  node.add(product, {layer.input, node.input(kWeights, kReals)}, layer.output);
}

}  // namespace quoin_litert
