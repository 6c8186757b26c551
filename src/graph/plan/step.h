// A step carries out one operation on Quoin's operators. Its life:
//
//   constructor  Asks the operators' checks, and throws if they would refuse. It packs nothing, so
//                passes make steps just to try a rewrite.
//   create       Once. Makes the operators, which packs the weights.
//   plan         For each new set of shapes. Lists the tasks of a run, on clones of the operators.
//
// Runs only call the tasks. After create a step never changes, so sessions share it.
#pragma once

#include <functional>

#include "graph/ir/shapes.h"

namespace quoin::graph {

class Planner;
class WeightCache;

struct Settings {
  const quoin_context* context = nullptr;
  bool f32_winograd = false;
  uint32_t bf16_flag = 0;         // QUOIN_FLAG_F32_AS_BF16, if it was given and has an effect.
  WeightCache* shared = nullptr;  // These two are for create: the caller's, and the program's own.
  WeightCache* local = nullptr;
};

struct DeleteOperator {
  void operator()(quoin_operator* op) const { quoin_delete(op); }
};
using Operator = std::unique_ptr<quoin_operator, DeleteOperator>;

template <typename Create, typename Desc>
Operator create_operator(Create function, const Settings& settings, const Desc& desc) {
  quoin_operator* created = nullptr;
  call(function, settings.context, &desc, &created);
  return Operator(created);
}

Operator clone_operator(const quoin_operator* op);

class Step {
 public:
  // Asks that input `i` be made in `home`, a view of output 0.
  using Offer = std::function<void(size_t i, const Tensor& home)>;

  explicit Step(const Operation& its_operation) : operation(its_operation) {}
  virtual ~Step() = default;

  virtual void create(const Settings& /*settings*/) {}
  virtual void plan(Planner& planner) const = 0;

  // Whether create makes its own copy of this constant input.
  virtual bool packs(size_t /*input*/) const { return false; }
  // For a shortcut: whether its conditions hold.
  virtual bool applies(const Shapes& /*shapes*/) const { return true; }
  // For the first of a group: plans all of it, or else returns false and does nothing.
  virtual bool plan_group(Planner& /*planner*/) const { return false; }

  // The views that it can read without a copy.
  virtual Strides strides_of_input(size_t /*input*/) const { return reads; }
  // Whether output 0 may lie on this input, given equal shapes, strides and sizes of element.
  virtual bool may_overwrite(size_t /*input*/) const { return in_place; }
  // The step must still plan each copy, which costs nothing if the offer was taken.
  virtual void offer_homes(const Tensor& /*output*/, const Shapes& /*shapes*/,
                           const Offer& /*offer*/) const {}

  const Operation& operation;
  Strides reads = Strides::kDense;
  Strides writes = Strides::kDense;
  bool in_place = false;
  bool makes_offers = false;
};

using StepPointer = std::unique_ptr<Step>;

}  // namespace quoin::graph
