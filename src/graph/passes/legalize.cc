// Gives each operation operands that some step takes, by converting as few as will do to F32.
#include "graph/passes/matching.h"
#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

// In order of preference. Each includes those before it, but for the first two.
enum class Widening { kNothing, kOddInputs, kOutputs, kRunTimeInputs, kEverything };

bool is_narrow(const Value* value) {
  return value != nullptr && value->is_real() && !value->is_f32();
}

bool widens_input(const Operation& operation, size_t i, Widening widening) {
  const Value* input = operation.inputs[i];
  if (!is_narrow(input) || widening == Widening::kNothing) return false;
  if (operation.is_layer()) {
    // Blockwise weights as floats would take eight times the memory, and be slow to stream.
    if (i > kWeights || (i == kWeights && (input->is_blockwise() || is_4bit(input->type()))))
      return false;
    if (i == kInput &&
        (operation.inputs[kZeroPoint] != nullptr || operation.inputs[kScale] != nullptr))
      return false;
    if (input->is_constant() && i == kWeights) return widening == Widening::kEverything;
  }
  const bool is_odd =
      !input->is_uniform_codes() &&
      !(operation.kind == QUOIN_OP_GATHER && input->grid == nullptr && !is_4bit(input->type()));
  return is_odd || widening >= Widening::kRunTimeInputs;
}

// A gather moves its table's own elements, so that a large table need not be widened.
Encoding inner_encoding(const Operation& operation, Widening widening) {
  const bool keeps = operation.kind == QUOIN_OP_GATHER && !widens_input(operation, 0, widening);
  return keeps ? operation.inputs[0]->encoding : Encoding();
}

bool widens_output(const Operation& operation, size_t i, Widening widening) {
  const Value* output = operation.outputs[i];
  if (output == nullptr || !output->is_real() || widening < Widening::kOutputs) return false;
  return operation.kind != QUOIN_OP_QUANTIZE_DYNAMIC &&
         (output->encoding != inner_encoding(operation, widening) || output->grid != nullptr);
}

// A conversion that has F32 on one side has no simpler form.
bool is_last_resort(const Operation& operation) {
  return operation.kind == QUOIN_OP_REINTERPRET ||
         (operation.kind == QUOIN_OP_CONVERT && !operation.inputs[0]->is_constant() &&
          (operation.inputs[0]->is_f32() || operation.outputs[0]->is_f32()));
}

// Throws the reason why the operation itself has no step, if no form of it has.
Widening least_widening(const Operation& operation, const Settings& settings) {
  if (has_step(operation, settings)) return Widening::kNothing;
  for (const Widening widening : {Widening::kOddInputs, Widening::kOutputs,
                                  Widening::kRunTimeInputs, Widening::kEverything}) {
    if (is_last_resort(operation)) break;
    std::deque<Value> stand_ins;
    std::vector<Operation> trial = {operation};
    const auto stand_in = [&](bool is_input, size_t i, const Encoding& encoding) {
      Value* original = (is_input ? operation.inputs : operation.outputs)[i];
      Value& value = stand_ins.emplace_back(*original);
      value.encoding = encoding;
      value.grid = nullptr;
      (is_input ? trial[0].inputs : trial[0].outputs)[i] = &value;
      if (original->is_constant()) return;
      Operation& conversion = trial.emplace_back();
      conversion.kind = QUOIN_OP_CONVERT;
      conversion.inputs = {is_input ? original : &value};
      conversion.outputs = {is_input ? &value : original};
    };
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      if (widens_input(operation, i, widening)) stand_in(true, i, {});
    }
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if (widens_output(operation, i, widening))
        stand_in(false, i, inner_encoding(operation, widening));
    }
    const auto is_legal = [&](const Operation& each) { return has_step(each, settings); };
    if (!stand_ins.empty() && std::all_of(trial.begin(), trial.end(), is_legal)) return widening;
  }
  make_step(operation, settings);
  return Widening::kNothing;
}

}  // namespace

void check_legal(const Operation& operation, const Settings& settings) {
  least_widening(operation, settings);
}

void legalize(Graph& graph, const Settings& settings) {
  std::vector<Value*> twins(graph.values().size());
  for (Operation* each : graph.operations()) {
    Operation& operation = *each;
    Widening widening = Widening::kNothing;
    on_behalf_of(operation, [&] { widening = least_widening(operation, settings); });
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if (!widens_output(operation, i, widening)) continue;
      Value* output = operation.outputs[i];
      Value* inner = operation.outputs[i] =
          graph.add_value(*output, inner_encoding(operation, widening));
      inner->producer = &operation;
      graph.insert_conversion(inner, output, operation, graph.after(operation)).is_frozen =
          operation.is_frozen;
    }
    const Operation original = operation;
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      if (!widens_input(original, i, widening)) continue;
      Value* input = operation.inputs[i];
      Value*& twin = twins[input->index];
      if (twin == nullptr && input->is_constant()) twin = widened(graph, *input);
      if (twin == nullptr)
        graph.insert_conversion(input, twin = graph.add_value(*input, {}), operation, &operation);
      Graph::set_input(operation, i, twin);
    }
  }
}

}  // namespace quoin::graph
