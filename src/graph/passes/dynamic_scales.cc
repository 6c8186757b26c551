// A layer on dynamically quantized codes applies the scales that follow it:
//
//   convert(sums) * (the input's scale * the weights' scales)
//
// Conditions: the input's scale comes from QUOIN_OP_QUANTIZE_DYNAMIC, so it is one positive number
// or NaN, and the others are a constant with a value for each channel. The operator multiplies in
// the same order.
#include "graph/ir/window.h"
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// Null if the scales cannot be told by an axis of the weights.
Value* with_scales(Graph& graph, const Operation& layer, const std::vector<float>& scales) {
  const Value& weights = *layer.inputs[kWeights];
  size_t axis = layer.as.product.transposes_b != 0 ? 0 : 1;
  if (layer.kind == QUOIN_OP_CONVOLUTION) axis = Filter(layer).output_axis;
  const size_t count = std::max(scales.size(), weights.parameter_count());
  const bool has_other_axis =
      weights.grid != nullptr && to_axis(weights.grid->axis, weights.dims.size()) != axis;
  if (has_other_axis || (count > 1 && static_cast<size_t>(weights.dims[axis]) != count))
    return nullptr;
  std::vector<quoin_quantization> parameters;
  for (size_t i = 0; i < count; ++i) {
    parameters.push_back(
        {weights.parameters(i % weights.parameter_count()).zero_point, scales[i % scales.size()]});
  }
  Value* scaled = graph.copy_value(weights);
  set_parameters(*scaled, static_cast<int32_t>(axis), parameters);
  return scaled;
}

}  // namespace

void fold_dynamic_scales(Graph& graph, const Settings& settings) {
  for_each_operation(graph, [&](Operation& layer) {
    if (!layer.is_layer() || layer.outputs[0]->type() != QUOIN_TYPE_S32 ||
        layer.inputs[kBias] != nullptr || layer.inputs[kWeights]->is_blockwise()) {
      return;
    }
    Operation* conversion = sole_reader(layer.outputs[0]);
    if (conversion == nullptr || conversion->kind != QUOIN_OP_CONVERT ||
        !conversion->outputs[0]->is_f32())
      return;
    Operation* scaling = sole_reader(conversion->outputs[0]);
    if (scaling == nullptr || !scaling->is_binary(QUOIN_BINARY_MULTIPLY) ||
        !scaling->outputs[0]->is_f32())
      return;
    const Value* both = other_operand(*scaling, conversion->outputs[0]);
    const Operation* factors = both->producer;
    if (factors == nullptr || !factors->is_binary(QUOIN_BINARY_MULTIPLY) || !both->is_f32() ||
        !factors->clamp.is_open())
      return;
    const Value* constant = factors->inputs[factors->inputs[0]->is_constant() ? 0 : 1];
    Value* scale = other_operand(*factors, constant);
    const Operation* quantizer = layer.inputs[kInput]->producer;
    if (quantizer == nullptr || quantizer->kind != QUOIN_OP_QUANTIZE_DYNAMIC ||
        scale != quantizer->outputs[1] || !varies_by_channel_only(*constant, layer)) {
      return;
    }
    Operation candidate = layer;
    candidate.inputs[kWeights] = with_scales(graph, layer, constant->reals());
    candidate.inputs[kScale] = scale;
    candidate.outputs = scaling->outputs;
    if (candidate.inputs[kWeights] == nullptr || !adopt(layer, candidate, settings)) return;
    layer.clamp = scaling->clamp;
    layer.least_rank = constant->dims.size();
    graph.absorb(layer, *conversion);
    graph.absorb(layer, *scaling);
    layer.origins.insert(layer.origins.end(), factors->origins.begin(), factors->origins.end());
  });
}

}  // namespace quoin::graph
