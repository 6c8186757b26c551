// A convolution's step. bands.cc plans a group of them.
#pragma once

#include "graph/ir/window.h"
#include "graph/steps/layer.h"

namespace quoin::graph {

class ConvolutionStep final : public LayerStep {
 public:
  ConvolutionStep(const Operation& convolution, const Settings& settings);

  void create(const Settings& settings) override;
  bool plan_group(Planner& planner) const override;

 private:
  class Lane;

  // From here on, tensors are pictures: [batch, channels, height, width] as the operator needs them
  // to lie.
  Tensor picture(const Tensor& tensor) const;
  Tensor input_picture(Planner& planner) const;
  Destination to_pictures(Planner& planner, Destination destination) const;

  void plan_result(Planner& planner, Destination destination) const override;
  void plan_images(Planner& planner, const Source& source, const Filter& filter,
                   const Destination& destination) const;
  Tensor with_zeros(Planner& planner, const Source& source, const Dims& dims) const;
  // The input may be part of a picture, whose padding `vertical` then is.
  void plan_rows(Planner& planner, const Source& source, Padding vertical, Padding horizontal,
                 Destination destination) const;

  bool quantizes_input_;
  quoin_conv2d_desc desc_ = QUOIN_CONV2D_DESC_INIT;
  std::shared_ptr<quoin_operator> shared_;
  Operator op_;
  Operator quantizer_;
};

// The part of a destination with these `sizes` from `starts` on.
LayerStep::Destination part_of(LayerStep::Destination whole, const Dims& starts, const Dims& sizes);

}  // namespace quoin::graph
