#include <quoin/softmax.h>

#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

class SoftmaxStep final : public Step {
 public:
  explicit SoftmaxStep(const Operation& softmax) : Step(softmax) {
    require_f32(operation);
    in_place = true;
  }

  void create(const Settings& settings) override {
    quoin_softmax_desc desc = QUOIN_SOFTMAX_DESC_INIT;
    desc.flags = QUOIN_FLAG_HIDDEN_ROWS_NAN;
    op_ = create_operator(quoin_softmax_create, settings, desc);
  }

  void plan(Planner& planner) const override {
    const bool flattens = operation.as.softmax.flattens != 0;
    const size_t rank = planner.output().rank();
    const bool is_last = !flattens && rank > 2 && planner.output().channels_last;
    size_t axis = to_axis(operation.as.softmax.axis, rank);
    if (planner.output().count() == 0) return;
    const Tensor from = planner.fitted(planner.input(0), reads, is_last);
    const Tensor to = planner.staged(planner.output(), writes, is_last);
    if (is_last && axis != 0) axis = axis == 1 ? rank - 1 : axis - 1;
    const Dims dims = in_memory_order(from).dims;
    const size_t end = flattens ? rank : axis + 1;
    Dims shape = {product(dims, 0, axis), product(dims, axis, end)};
    if (product(dims, end) != 1) shape.push_back(product(dims, end));
    quoin_softmax_sizes sizes = QUOIN_SOFTMAX_SIZES_INIT;
    sizes.shape = to_shape(shape);
    sizes.axis = 1;
    planner.launch(op_, quoin_softmax_reshape, sizes, quoin_softmax_setup, from, to);
  }

 private:
  Operator op_;
};

}  // namespace

StepPointer make_softmax(const Operation& operation, const Settings& /*settings*/) {
  return std::make_unique<SoftmaxStep>(operation);
}

}  // namespace quoin::graph
