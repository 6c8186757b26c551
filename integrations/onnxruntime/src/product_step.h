// What the steps that multiply by packed weights share.
#ifndef QUOIN_ORT_PRODUCT_STEP_H
#define QUOIN_ORT_PRODUCT_STEP_H

#include <quoin/matmul.h>

#include "layer_step.h"

namespace quoin_ort {

// Input 0 has any rank: with packed weights, its leading axes are just rows.
class ProductStep : public LayerStep {
 public:
  explicit ProductStep(const Node& node);

  void create(const Settings& settings) override;

 protected:
  Dims result_dims(const Shapes& shapes) const override;
  void plan_result(Planner& planner, const Destination& destination) const override;
  // The same for an `input` other than input 0.
  void plan_packed(Planner& planner, const Tensor& input, const Destination& destination) const;

  // A subclass's constructor fills these two.
  quoin_matmul_desc desc_ = QUOIN_MATMUL_DESC_INIT;
  const Value* weights_ = nullptr;  // The constant that `desc_.weights` points into.
};

}  // namespace quoin_ort
#endif
