// Works out what depends on constants alone, so that layers find constant weights.
//
// A conversion of codes or halves to floats is not worked out. Its readers get the constant itself,
// which stands for the same reals, and `legalize` widens it for those that have no use for codes.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// An expansion is cheaper as a view, and a large gather at run time.
bool would_grow(const Operation& operation) {
  if (operation.kind == QUOIN_OP_CONVERT || operation.kind == QUOIN_OP_SHAPE) return false;
  size_t given = 1024;
  for (const Value* input : operation.inputs) given += input != nullptr ? input->count() : 0;
  const Value& output = *operation.outputs[0];
  return output.has_fixed_shape() ? output.count() > given : operation.kind != QUOIN_OP_RESHAPE;
}

// Short vectors may end up as lists, which are plain.
bool takes_codes(const Operation& reader, size_t input, const Value& constant) {
  return !reader.is_list(input) && reader.kind != QUOIN_OP_RANGE &&
         (reader.is_layer() || reader.is_elementwise() || constant.count() > 64);
}

}  // namespace

Value* coded_source(const Value* value) {
  const Operation* conversion = value != nullptr ? value->producer : nullptr;
  if (conversion == nullptr || conversion->kind != QUOIN_OP_CONVERT || !is_float(value->type())) {
    return nullptr;
  }
  Value* source = conversion->inputs[0];
  return source->is_constant() && source->is_real() && !source->is_f32() ? source : nullptr;
}

bool fold(Graph& graph, const Operation& operation, const Settings& settings) {
  const auto is_known = [](const Value* value) { return value == nullptr || value->is_constant(); };
  const auto may_stay = [](const Value* value) { return value != nullptr && !value->escapes; };
  if (!std::all_of(operation.inputs.begin(), operation.inputs.end(), is_known) ||
      !std::all_of(operation.outputs.begin(), operation.outputs.end(), may_stay) ||
      coded_source(operation.outputs[0]) != nullptr || would_grow(operation)) {
    return false;
  }
  std::vector<Value*> results;
  try {
    results = evaluate(graph, {&operation}, settings);
  } catch (const Error& error) {
    if (error.status == QUOIN_OUT_OF_MEMORY) throw;
    return false;  // The plan that needs it will say why.
  }
  for (size_t i = 0; i < results.size(); ++i) {
    Value& output = *operation.outputs[i];
    output.has_rank = true;
    output.is_guess = output.is_promise = false;
    output.dims = results[i]->dims;
    output.data = results[i]->data;
    output.own_data = std::move(results[i]->own_data);
    output.producer = nullptr;
  }
  return true;
}

void fold_constants(Graph& graph, const Settings& settings) {
  for_each_operation(graph, [&](Operation& operation) {
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      Value* source = coded_source(operation.inputs[i]);
      if (source == nullptr) continue;
      Graph::set_input(operation, i,
                       takes_codes(operation, i, *source) ? source : widened(graph, *source));
    }
    if (fold(graph, operation, settings)) graph.remove(operation);
  });
}

}  // namespace quoin::graph
