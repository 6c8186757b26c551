// Reshape, Flatten, Squeeze, Unsqueeze and Identity, which are views wherever strides allow.
#include <algorithm>

#include "form.h"
#include "reshaping.h"

namespace quoin_ort {
namespace {

class ReshapeStep : public Step {
 public:
  ReshapeStep(const Node& node, const Settings& /*settings*/) : Step(node) {
    const quoin_type type = node.outputs[0]->type;
    const bool is_bare = type == kBool || type == QUOIN_TYPE_S32 || type == QUOIN_TYPE_F16;
    // The conversions of a group that changes the scale become steps of their own.
    if (is_bare || !take_form(*this, 1).keeps_codes()) {
      nodes = {&node};
      inputs = {node.inputs[0]};
      outputs = {node.outputs[0]};
    }
    parameters = {node.input(1)};
    layouts = Layouts::kFree;
    reads = writes = Strides::kAny;
  }

  void infer(Shapes& shapes) const override {
    const Dims argument = parameters[0] != nullptr ? shapes.integers(0) : Dims();
    shapes.set_output(0, reshape_dims(*nodes[0], shapes.dims(0), argument));
  }

  void plan(Planner& planner) const override { planner.forward_reshaped(planner.input(0), 0); }
};

const Matcher kMatcher(Round::kNode, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"},
                       [](const Node& node, const Settings& settings) {
                         return node.outputs[0]->is_shape ? nullptr
                                                          : construct<ReshapeStep>(node, settings);
                       });

}  // namespace
}  // namespace quoin_ort
