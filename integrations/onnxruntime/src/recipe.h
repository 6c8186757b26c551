// A node that takes several stages in a row, such as BatchNormalization.
#ifndef QUOIN_ORT_RECIPE_H
#define QUOIN_ORT_RECIPE_H

#include "stage.h"

namespace quoin_ort {

// A tensor of the graph, a constant that the plugin has worked out, or by default the result of the
// stage before.
struct Operand {
  static Operand of_number(float number) { return {nullptr, {}, {}, {number}}; }

  Value* value = nullptr;
  Encoding encoding;
  Dims dims;
  std::vector<float> reals;
};

// Looks through a DequantizeLinear, if there is one.
Operand take_operand(Value* value, Nodes& nodes);

class Recipe {
 public:
  bool empty() const { return links_.empty(); }
  void add(Stage stage, Operand a = {}, Operand b = {});
  // Makes the last stage write `value`, or what a Relu, Clip and QuantizeLinear make of it.
  Value* take_output(Value* value, Nodes& nodes);
  // Checks the stages, and appends the graph's tensors that they read to `inputs`.
  void finish(const Settings& settings, std::vector<Value*>& inputs) const;

  // A step for each stage. `first` is the result of whatever comes before them, if anything does.
  Steps make_steps(Graph& graph, const Node& node, Value* first, Value* output) const;

 private:
  struct Link {
    Stage stage;
    std::vector<Operand> operands;
  };

  std::vector<Link> links_;
};

// Ends `recipe` at `output`, and becomes its first stage when it expands.
StepPointer make_recipe_step(Recipe recipe, Nodes nodes, Value* output, const Settings& settings);

}  // namespace quoin_ort
#endif
