// Binary operations, functions and selects.
#include <quoin/select.h>

#include <array>

#include "graph/ir/interpret.h"
#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

class ElementwiseStep : public Step {
 public:
  explicit ElementwiseStep(const Operation& its_operation) : Step(its_operation) {
    reads = Strides::kRepeats;
    writes = Strides::kOuter;
    in_place = true;
  }
};

class StageStep final : public ElementwiseStep {
 public:
  StageStep(const Operation& stage, const Settings& settings) : ElementwiseStep(stage) {
    check_stage(stage, settings);
  }

  void create(const Settings& settings) override { op_ = create_stage(operation, settings); }

  void plan(Planner& planner) const override {
    const Tensor b = operation.kind == QUOIN_OP_BINARY ? planner.input(1) : Tensor();
    plan_stage(planner, op_, planner.input(0), b, planner.output());
  }

 private:
  Operator op_;
};

class SelectStep final : public ElementwiseStep {
 public:
  using ElementwiseStep::ElementwiseStep;

  void create(const Settings& settings) override {
    quoin_select_desc desc = QUOIN_SELECT_DESC_INIT;
    desc.element_size = static_cast<uint32_t>(size_of(operation.outputs[0]->type()));
    op_ = create_operator(quoin_select_create, settings, desc);
  }

  bool may_overwrite(size_t input) const override { return input != 0; }

  void plan(Planner& planner) const override {
    Tensor views[] = {planner.output(), planner.input(0), planner.input(1), planner.input(2)};
    if (views[0].count() == 0) return;
    broadcast_operands(planner, views, 4);
    for_each_slab(views, 4, [&](const Tensor* slab) {
      quoin_select_sizes sizes = QUOIN_SELECT_SIZES_INIT;
      describe_strides(slab[0], sizes.output_strides);
      describe(without_repeats(slab[1]), sizes.condition_shape, sizes.condition_strides);
      describe(without_repeats(slab[2]), sizes.a_shape, sizes.a_strides);
      describe(without_repeats(slab[3]), sizes.b_shape, sizes.b_strides);
      planner.launch(op_, quoin_select_reshape, sizes, quoin_select_setup, Repeat::kIfMoved,
                     [to = slab[0], condition = slab[1], a = slab[2], b = slab[3]](
                         const Frame& frame, auto& buffers) {
                       buffers.output = frame.data(to);
                       buffers.condition = frame.data(condition);
                       buffers.a = frame.data(a);
                       buffers.b = frame.data(b);
                     });
    });
  }

 private:
  Operator op_;
};

// For integers, tests and powers, which models have few of.
class PlainLoopsStep final : public ElementwiseStep {
 public:
  explicit PlainLoopsStep(const Operation& its_operation) : ElementwiseStep(its_operation) {
    support(can_compute_elementwise(operation),
            "Quoin does not have this operation for these types");
    reads = Strides::kAny;
  }

  void plan(Planner& planner) const override {
    std::array<Tensor, 4> views = {planner.output()};
    const size_t count = operation.inputs.size() + 1;
    for (size_t i = 1; i < count; ++i) views[i] = broadcast_to(planner.input(i - 1), views[0].dims);
    if (views[0].count() == 0) return;
    merge_axes(views.data(), count);
    planner.add([this, views](const Frame& frame) {
      void* data[4];
      for (size_t i = 0; i < 4; ++i) data[i] = frame.data(views[i]);
      compute_elementwise(operation, views.data(), data);
    });
  }
};

// Planning has worked out the elements. A run only needs them in place.
class EarlyStep final : public Step {
 public:
  using Step::Step;

  void plan(Planner& planner) const override {
    for (const Value* output : operation.outputs) {
      const Tensor& to = planner.shapes().tensors[output->index];
      if (to.count() == 0) continue;
      planner.add([&elements = planner.shapes().elements[output->index], to](const Frame& frame) {
        copy_elements({Tensor::dense(to.type, to.dims), const_cast<char*>(elements.data())},
                      {to, frame.data(to)});
      });
    }
  }
};

}  // namespace

StepPointer make_plain_loops(const Operation& operation, const Settings& /*settings*/) {
  return std::make_unique<PlainLoopsStep>(operation);
}

StepPointer make_elementwise(const Operation& operation, const Settings& settings) {
  const bool has_kernel = operation.inputs[0]->is_real() && operation.outputs[0]->is_real() &&
                          !operation.is_binary(QUOIN_BINARY_POWER);
  if (!has_kernel) return make_plain_loops(operation, settings);
  return std::make_unique<StageStep>(operation, settings);
}

StepPointer make_select(const Operation& operation, const Settings& settings) {
  const Value& output = *operation.outputs[0];
  if (output.type() == QUOIN_TYPE_S64) return make_plain_loops(operation, settings);
  support(
      same_encoding(*operation.inputs[1], output) && same_encoding(*operation.inputs[2], output),
      "the operands differ in type or quantization");
  return std::make_unique<SelectStep>(operation);
}

StepPointer make_early(const Operation& operation, const Settings& /*settings*/) {
  return std::make_unique<EarlyStep>(operation);
}

}  // namespace quoin::graph
