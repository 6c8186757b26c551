// What convolutions and matrix products share: the four ways in which ONNX writes their operands
// (float, QDQ, QLinear and Integer), and the scaling, bias, clamp and quantization that follow.
#ifndef QUOIN_ORT_LAYER_H
#define QUOIN_ORT_LAYER_H

#include "pattern.h"
#include "planner.h"

namespace quoin_ort {

// Where a layer's output channels are.
struct Channels {
  size_t count = 0;        // 0 if only a run knows.
  size_t weight_axis = 0;  // In a grouped ConvTranspose, this axis spans one group.
  size_t groups = 1;       // Of a ConvTranspose.
  size_t trailing = 0;     // The output's axes after the channels.
  size_t output_rank = 1;  // The least that it can be.
};

// The value with the weights' shape: the weights, or their DequantizeLinear's output.
const Value* weight_operand(const Node& node);

class Layer {
 public:
  Layer(const Node& node, const Channels& channels, Nodes& nodes);

  // The first inputs of a layer's step: its data, then that tensor's zero point and scale, which
  // are null unless only a run knows them.
  static constexpr size_t kInputs = 3;
  std::vector<Value*> inputs() const { return {input, input_zero_point_, input_scale_}; }

  // Finds the input's parameters for a run.
  struct InputQuantization {
    quoin_quantization operator()(const Frame& frame) const;

    quoin_quantization constant;
    const Tensor* zero_point;
    const Tensor* scale;
  };
  InputQuantization input_quantization(const Planner& planner) const;
  // The input's value for a real zero, unless only a run knows it.
  std::optional<int32_t> input_zero() const;
  quoin_weight_quantization weight_quantization() const;
  // Whether the bias and the weights' parameters suit this many output channels.
  bool fits_channels(int64_t count) const;
  quoin_type bias_type() const;
  const void* bias() const;

  // Fills the fields that quoin_conv2d_desc and quoin_matmul_desc have in common.
  template <typename Desc>
  void describe(Desc& desc) const {
    desc.input_type = input->type;
    desc.weight_type = weights->type;
    desc.output_type = output->type;
    desc.weights = weights->data;
    desc.flags = input_zero_point_ != nullptr ? QUOIN_FLAG_QUANTIZATION_AT_SETUP : 0;
    desc.input_quantization = input_quantization_;
    desc.output_quantization = output_quantization_;
    desc.weight_quantization = weight_quantization();
    desc.output_min = clamp_.min;
    desc.output_max = clamp_.max;
    desc.bias = bias();
    desc.bias_type = bias_type();
  }

  Value* input;
  Value* weights;
  Value* output;
  // The node is a Gemm whose alpha, beta or C is more than a bias. `output` is then the bare
  // product.
  bool leaves_gemm_terms = false;

 private:
  void read_qlinear(const Node& node);
  void read_qgemm(const Node& node);
  void read_integer_bias(const Value* addend);
  bool is_bias(const Value* operand) const;
  bool is_plain_gemm(const Node& node) const;
  void read_integer(const Node& node, Nodes& nodes);
  void read_float_or_qdq(const Node& node, Nodes& nodes);
  void set_weights(const Quantized& quantized);
  bool take_dynamic_scaling(Nodes& nodes);
  std::vector<double> take_bias(const Value* operand, Nodes& nodes);
  bool quantize_bias(const std::vector<double>& reals);
  bool varies_by_channel_only(const Value* constant) const;

  Channels channels_;
  quoin_quantization input_quantization_ = {0, 1.0f};
  quoin_quantization output_quantization_ = {0, 1.0f};
  Value* input_zero_point_ = nullptr;  // These two are set if only a run knows them.
  Value* input_scale_ = nullptr;
  std::vector<float> weight_scales_;
  std::vector<uint8_t> weight_zero_points_;
  std::vector<float> float_bias_;
  std::vector<int32_t> integer_bias_;
  Clamp clamp_;
};

}  // namespace quoin_ort
#endif
