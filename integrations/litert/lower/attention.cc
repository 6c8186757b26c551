// The attention of models from PyTorch, as a composite or a custom operator.
#include "flexbuffer.h"
#include "operators.h"

namespace quoin_litert {

// The operands are [batch, tokens, heads, size].
void lower_attention(Lowering& node) {
  quoin_operation attention = operation_of(QUOIN_OP_ATTENTION);
  quoin_op_attention& given = attention.as.attention;
  for (const auto& [name, number] :
       read_float_map(node.node().options, node.node().custom_options_size)) {
    require(name == "scale" || name == "logit_cap", "it has an option that Quoin does not know");
    require(number > 0.0f && std::isfinite(number), "its scale or its cap is not positive");
    (name == "scale" ? given.scale : given.softcap) = number;
  }
  const quoin_operation transpose = operation_of(QUOIN_OP_TRANSPOSE);
  const quoin_value order = node.integers({0, 2, 1, 3});
  Values inputs;
  for (size_t place = 0; place < 3; ++place) {
    inputs.push_back(node.compute(QUOIN_TYPE_F32, transpose, {node.input(place), order}));
  }
  if (node.has_input(3)) {
    // Quoin would hide the keys past a mask's end, where a mask of one column should broadcast.
    const Dims mask = dims_of(node.input_tensor(3)), keys = dims_of(node.input_tensor(1));
    require(!mask.empty() && keys.size() == 4 && mask.back() == keys[1],
            "its mask does not have a column for each key");
    inputs.push_back(node.input(3));
  }
  node.add(transpose, {node.compute(QUOIN_TYPE_F32, attention, inputs), order}, node.output());
}

}  // namespace quoin_litert
