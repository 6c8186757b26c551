// A convolution or product, with the elementwise steps that it has absorbed as post-operations.
#ifndef QUOIN_ORT_LAYER_STEP_H
#define QUOIN_ORT_LAYER_STEP_H

#include <quoin/post_ops.h>

#include <cmath>

#include "layer.h"
#include "stage.h"

namespace quoin_ort {

class LayerStep : public Step {
 public:
  explicit LayerStep(const Node& node) : Step(node) { role = Role::kHeavy; }

  bool absorb(const Step& next) override;
  void infer(Shapes& shapes) const override;
  void plan(Planner& planner) const override;
  Strides strides_of_input(size_t input) const override;
  bool may_overwrite(size_t input) const override;

 protected:
  // Where one call of the operator puts its result, and the second tensors of its post-operations.
  struct Destination {
    Tensor output;
    // For each stage that applies, with the output's shape. Its type is NONE if there is none.
    std::vector<Tensor> operands;
  };

  // For the part of the output that has these `dims` from `starts` on.
  Destination destination_at(const Planner& planner, const Dims& starts, const Dims& dims) const;

  // The shape of the layer's own result.
  virtual Dims result_dims(const Shapes& shapes) const = 0;
  virtual void plan_result(Planner& planner, const Destination& destination) const = 0;
  virtual Layer::InputQuantization input_quantization(const Planner& /*planner*/) const {
    return {{0, 1.0f}, nullptr, nullptr};
  }

  template <typename Create, typename Desc>
  void create_layer(Create function, const Settings& settings, Desc desc) {
    std::vector<quoin_post_op> list;
    for (Post& post : posts_) {
      post.op = post.stage.create(settings);
      list.push_back({post.op.get(), post.a, post.b});
    }
    desc.post_ops = list.data();
    desc.post_op_count = list.size();
    op_ = create_operator(function, settings, desc);
  }

  // `to_operator_axes` gives a tensor of the output's shape the axes that the operator's output
  // has. `buffers(frame)` fills in what is special to the operator.
  template <typename Reshape, typename Sizes, typename Setup, typename Axes, typename Buffers>
  void launch(Planner& planner, const Destination& destination, Reshape reshape, Sizes sizes,
              Setup setup, Axes to_operator_axes, Buffers buffers) const {
    sizes.max_post_ops = destination.operands.size();
    std::vector<quoin_post_tensor> tensors(posts_.size());
    for (size_t i = 0; i < destination.operands.size(); ++i) {
      if (posts_[i].input == 0) continue;
      describe_operand(to_operator_axes(destination.operands[i]), tensors[i].shape,
                       tensors[i].strides);
    }
    planner.add([op = planner.reshape(op_.get(), reshape, sizes),
                 quantization = input_quantization(planner), destination, tensors, setup,
                 buffers](const Frame& frame) mutable {
      auto filled = buffers(frame);
      filled.input_quantization = quantization(frame);
      if (std::isnan(filled.input_quantization.scale))
        return fill_with_nan(frame, destination.output);
      for (size_t i = 0; i < destination.operands.size(); ++i) {
        if (destination.operands[i].type != QUOIN_TYPE_NONE)
          tensors[i].data = frame.data(destination.operands[i]);
      }
      filled.output = frame.data(destination.output);
      filled.post_tensors = tensors.data();
      frame.execute(op, setup, filled);
    });
  }

  bool scale_comes_at_run_time_ = false;
  Operator op_ = no_operator();

 private:
  struct Post {
    Stage stage;
    quoin_post_source a;
    quoin_post_source b;
    size_t input;  // Of its second tensor, or 0.
    Operator op = no_operator();
  };

  // The result for a dynamically quantized input that held NaN or Inf.
  static void fill_with_nan(const Frame& frame, const Tensor& output);

  std::vector<Post> posts_;
};

}  // namespace quoin_ort
#endif
