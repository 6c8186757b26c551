// One of Quoin's binary or function operators, as a step of its own or as a post-operation.
#ifndef QUOIN_ORT_STAGE_H
#define QUOIN_ORT_STAGE_H

#include <quoin/binary.h>
#include <quoin/function.h>

#include "pattern.h"
#include "step.h"

namespace quoin_ort {

// The type of a tensor, and what its codes stand for.
struct Encoding {
  quoin_type type = QUOIN_TYPE_F32;
  quoin_quantization quantization = {0, 1.0f};
};

struct Stage {
  static Stage of_function(quoin_function function, float alpha = 1, float beta = 0);
  static Stage of_binary(quoin_binary_operation operation);

  void check(const Settings& settings) const;
  Operator create(const Settings& settings) const;
  // Runs `op`, which create made, on the stage's one or two operands.
  void plan(Planner& planner, const quoin_operator* op, const std::vector<Tensor>& operands,
            const Tensor& result) const;

  bool is_binary = false;
  uint32_t operation = 0;  // A quoin_binary_operation or a quoin_function.
  float alpha = 1;
  float beta = 0;
  std::vector<uint8_t> table;
  Encoding a;
  Encoding b;
  Encoding output;
  Clamp clamp;  // In the output's own values.
};

// Its inputs are the stage's one or two operands.
class StageStep : public Step {
 public:
  explicit StageStep(const Node& node, Stage stage = {});

  const Stage* stage() const override { return &stage_; }
  void create(const Settings& settings) override { op_ = stage_.create(settings); }
  void infer(Shapes& shapes) const override;
  void plan(Planner& planner) const override;

 protected:
  Stage stage_;

 private:
  Operator op_ = no_operator();
};

// A tensor that may broadcast, as Quoin's operators take it: an axis with stride 0 gets size 1.
void describe_operand(const Tensor& tensor, quoin_shape& shape, size_t* strides);

}  // namespace quoin_ort
#endif
