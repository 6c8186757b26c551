// What convolutions and products share: their numbers, and their post-operations.
#pragma once

#include "graph/steps/steps.h"

namespace quoin::graph {

class LayerStep : public Step {
 public:
  void plan(Planner& planner) const override;
  bool packs(size_t input) const override { return input == kBias || input == kWeights; }
  Strides strides_of_input(size_t input) const override;
  bool may_overwrite(size_t input) const override { return input >= kLayerInputs; }

  // Where one call of the operator puts its result.
  struct Destination {
    Tensor output;
    // The second tensor of each post-operation that applies, with the output's shape.
    std::vector<Tensor> operands;
  };

 protected:
  // The input's zero point and scale, each absent unless only a run knows it.
  struct Source {
    Tensor input;
    Tensor zero_point;
    Tensor scale;
  };

  // Where the output channels are.
  struct Channels {
    size_t count = 0;        // 0 if only a run knows.
    size_t weight_axis = 0;  // In a grouped transposed convolution, this axis spans one group.
    size_t group_axis = SIZE_MAX;  // The axis of the weights that counts such groups, if one does.
  };

  using Step::Step;

  void read_weight_parameters(const Channels& channels);
  // After that. It may be spread over `channels`, if those are known.
  void read_bias(size_t channels);

  // Fills the fields that quoin_conv2d_desc and quoin_matmul_desc have in common.
  template <typename Desc>
  void describe_layer(Desc& desc) const {
    const Value& input = *operation.inputs[kInput];
    const Value& result = operation.result();
    const Clamp clamp = encoded(operation.clamp, result.encoding);
    set_encodings(desc, input, result);
    desc.weight_type = operation.inputs[kWeights]->type();
    desc.weights = operation.inputs[kWeights]->data;
    desc.weight_quantization = weight_quantization();
    if (operation.inputs[kZeroPoint] != nullptr || operation.inputs[kScale] != nullptr) {
      desc.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
    }
    desc.output_min = clamp.min;
    desc.output_max = clamp.max;
    desc.bias = bias_.empty() ? nullptr : bias_.data();
    desc.bias_type = bias_type_;
  }
  quoin_weight_quantization weight_quantization() const;

  // Makes the post-operations, and puts them in `desc`.
  template <typename Desc>
  void create_posts(const Settings& settings, Desc& desc) {
    create_stages(settings);
    desc.post_ops = post_list_.data();
    desc.post_op_count = post_list_.size();
  }
  void check_posts(const Settings& settings) const;

  // Whether the operator can apply the post-operations, to a result of this shape.
  virtual bool can_fuse(const Planner& /*planner*/) const { return true; }
  // Nothing if they must run by themselves.
  std::optional<Destination> fused_destination(Planner& planner) const;
  virtual void plan_result(Planner& planner, Destination destination) const = 0;

  // The tensors of `destination` have the operator's axes. `fill(frame, buffers)` adds any buffers
  // that are particular to the operator.
  template <typename Reshape, typename Sizes, typename Buffers, typename Fill>
  void launch(Planner& planner, const Operator& op, Reshape reshape, Sizes sizes,
              quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*),
              const Source& source, const Destination& destination, Fill fill) const {
    sizes.max_post_ops = destination.operands.size();
    quoin_operator* copy = planner.reshape(op, reshape, sizes);
    const bool reads_parameters = source.zero_point || source.scale;
    auto set_up = [=, posts = describe_posts(destination)](const Frame& frame) mutable {
      Buffers buffers = {};
      buffers.struct_size = sizeof buffers;
      if (!prepare(frame, source, destination, buffers.input_quantization, posts)) return;
      buffers.input = frame.data(source.input);
      buffers.output = frame.data(destination.output);
      buffers.post_tensors = posts.data();
      fill(frame, buffers);
      frame.set_up(copy, setup, buffers);
      if (reads_parameters) frame.run(copy);
    };
    planner.add(std::move(set_up), reads_parameters ? Repeat::kEachRun : Repeat::kIfMoved);
    if (!reads_parameters) planner.add_run(copy);
  }
  static Source source_of(const Planner& planner, const Tensor& input);
  quoin_quantization input_quantization(const Frame& frame, const Source& source) const;

  std::vector<uint32_t> bias_;  // The bits of floats or of int32.

 private:
  void create_stages(const Settings& settings);
  void plan_apart(Planner& planner) const;
  std::vector<quoin_post_tensor> describe_posts(const Destination& destination) const;
  // Returns false if it has written the result itself.
  bool prepare(const Frame& frame, const Source& source, const Destination& destination,
               quoin_quantization& quantization, std::vector<quoin_post_tensor>& posts) const;

  std::vector<float> weight_scales_;
  std::vector<uint8_t> weight_zero_points_;
  quoin_type bias_type_ = QUOIN_TYPE_NONE;
  std::vector<Operator> stages_;
  std::vector<quoin_post_op> post_list_;
};

}  // namespace quoin::graph
