// Softmax on its own. attention_step.cc takes those that are part of attention.
#include <quoin/softmax.h>

#include "transformer.h"

namespace quoin_ort {
namespace {

class SoftmaxStep : public Step {
 public:
  SoftmaxStep(const Node& node, const Settings& /*settings*/)
      : Step(node), flattens_(node.version < 13), axis_(node.integer("axis", flattens_ ? 1 : -1)) {
    require_floats({node.inputs[0]});
    inputs = {node.inputs[0]};
    outputs = {node.outputs[0]};
    layouts = flattens_ ? Layouts::kOnnx : Layouts::kSame;
    in_place = true;
  }

  void create(const Settings& settings) override {
    const quoin_softmax_desc desc = QUOIN_SOFTMAX_DESC_INIT;
    op_ = create_operator(quoin_softmax_create, settings, desc);
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.dims(0)); }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    size_t axis = to_axis(axis_, input.rank());
    if (input.channels_last && axis != 0) axis = axis == 1 ? input.rank() - 1 : axis - 1;
    const Dims dims = in_memory_order(input).dims;
    const auto first = dims.begin() + static_cast<ptrdiff_t>(axis);
    const auto last = flattens_ ? dims.end() : first + 1;
    const size_t inner = product(last, dims.end());
    quoin_softmax_sizes sizes = QUOIN_SOFTMAX_SIZES_INIT;
    sizes.shape = {inner == 1 ? 2U : 3U,
                   {product(dims.begin(), first), product(first, last), inner}};
    sizes.axis = 1;
    planner.launch(op_.get(), quoin_softmax_reshape, sizes, quoin_softmax_setup,
                   [&](const Frame& frame) {
                     quoin_softmax_buffers buffers = QUOIN_SOFTMAX_BUFFERS_INIT;
                     buffers.input = frame.data(input);
                     buffers.output = frame.data(output);
                     return buffers;
                   });
  }

 private:
  bool flattens_;  // Before opset 13, a row is all the axes from `axis_` on.
  int64_t axis_;
  Operator op_ = no_operator();
};

const Matcher kMatcher(Round::kNode, {"Softmax"}, construct<SoftmaxStep>);

}  // namespace
}  // namespace quoin_ort
