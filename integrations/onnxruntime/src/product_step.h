// What the steps that multiply by packed weights share.
#ifndef QUOIN_ORT_PRODUCT_STEP_H
#define QUOIN_ORT_PRODUCT_STEP_H

#include <quoin/matmul.h>

#include "layer.h"
#include "step.h"

namespace quoin_ort {

// Input 0 has any rank: with packed weights, its leading axes are just rows.
class ProductStep : public Step {
 public:
  explicit ProductStep(const Node& node);

  void create(const Settings& settings) override;
  void infer(Shapes& shapes) const override;
  void plan(Planner& planner) const override;

 protected:
  virtual Layer::InputQuantization input_quantization(const Planner& /*planner*/) const {
    return {desc_.input_quantization, nullptr, nullptr};
  }

  // A subclass's constructor fills these two.
  quoin_matmul_desc desc_ = QUOIN_MATMUL_DESC_INIT;
  const Value* weights_ = nullptr;  // The constant that `desc_.weights` points into.
  Operator op_ = no_operator();
};

}  // namespace quoin_ort
#endif
