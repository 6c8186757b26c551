// Expand, and Gather of one constant index. Transformers use them to repeat key heads and to pick a
// token or one of a packed query, key and value. Both are views wherever their readers allow.
#include "step.h"

namespace quoin_ort {
namespace {

class ViewStep : public Step {
 public:
  explicit ViewStep(const Node& node) : Step(node) {
    require(node.inputs[0]->type == QUOIN_TYPE_F32, "the tensor is not float32");
    inputs = {node.inputs[0]};
    outputs = {node.outputs[0]};
    parameters = {node.inputs[1]};
    layouts = Layouts::kFree;
    reads = writes = Strides::kAny;
  }

  void infer(Shapes& shapes) const override {
    const Tensor input = {QUOIN_TYPE_F32, false, shapes.dims(0), Dims(shapes.dims(0).size())};
    shapes.set_output(0, view_of(input, shapes).dims);
  }

  void plan(Planner& planner) const override {
    planner.forward(view_of(planner.input(0), planner), 0);
  }

 private:
  Tensor view_of(const Tensor& input, const Shapes& shapes) const {
    const Dims argument = shapes.integers(0);
    if (nodes[0]->op == "Expand") return broadcast_to(input, broadcast(input.dims, argument));
    const size_t axis = to_axis(nodes[0]->integer("axis", 0), input.rank());
    const int64_t size = input.dims[axis];
    require(argument[0] >= -size && argument[0] < size, "the index is out of range");
    Dims starts(input.rank());
    Dims sizes = input.dims;
    starts[axis] = argument[0] + (argument[0] < 0 ? size : 0);
    sizes[axis] = 1;
    Tensor view = sliced(input, starts, sizes);
    view.dims.erase(view.dims.begin() + static_cast<ptrdiff_t>(axis));
    view.strides.erase(view.strides.begin() + static_cast<ptrdiff_t>(axis));
    return view;
  }
};

const Matcher kMatcher(Round::kNode, {"Expand", "Gather"},
                       [](const Node& node, const Settings& /*settings*/) -> StepPointer {
                         const Value* index = node.inputs[1];
                         const bool is_view =
                             node.op == "Expand" || (index->constant && index->is_scalar());
                         if (!is_view || node.outputs[0]->is_shape) return nullptr;
                         return std::make_unique<ViewStep>(node);
                       });

}  // namespace
}  // namespace quoin_ort
