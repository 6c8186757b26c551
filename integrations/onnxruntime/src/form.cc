#include "form.h"

#include <algorithm>

namespace quoin_ort {
namespace {

constexpr std::string_view kQLinear = "com.microsoft.QLinear";

bool is_qoperator(const Node& node) { return node.op.compare(0, kQLinear.size(), kQLinear) == 0; }

// Each data input is followed by its scale and zero point. The output's come after them all, except
// in QLinearConcat, where they come first.
void read_qoperator(Step& step, size_t data_inputs, Form& form) {
  const Node& node = *step.nodes[0];
  const auto parameters = [&](Value* codes, size_t position) {
    require(codes != nullptr && node.input(position) != nullptr, "an input or scale is missing");
    return read_quantized(codes, node.input(position), node.input(position + 1), 0).per_tensor();
  };
  const bool concatenates = plain_op(node) == "Concat";
  for (size_t i = 0; i < data_inputs; ++i) {
    const size_t position = 3 * i + (concatenates ? 2 : 0);
    form.inputs.push_back(parameters(node.input(position), position + 1));
    step.inputs.push_back(node.input(position));
  }
  form.outputs = {parameters(node.outputs[0], concatenates ? 0 : 3 * data_inputs)};
  step.outputs = {node.outputs[0]};
  form.quantized = true;
}

// Changes nothing unless the whole group is there.
bool take_qdq(Step& step, size_t data_inputs, Clamps clamps, Form& form) {
  const Node& node = *step.nodes[0];
  Nodes nodes;
  std::vector<Value*> codes;
  Form found;
  for (size_t i = 0; i < data_inputs; ++i) {
    if (!is_dequantized(node.inputs[i]) || !is_per_tensor(*node.inputs[i]->producer)) return false;
    const Quantized input = take_dequantize(node.inputs[i], nodes);
    codes.push_back(input.codes);
    found.inputs.push_back(input.per_tensor());
  }
  for (Value* real : node.outputs) {
    if (real == nullptr) continue;
    const Clamp clamp = clamps == Clamps::kTake ? take_clamp(real, nodes) : Clamp();
    if (!is_quantized_next(real) || !is_per_tensor(*real->consumers[0])) return false;
    const Quantized output = take_quantize(real, nodes);
    codes.push_back(output.codes);
    found.outputs.push_back(output.per_tensor());
    found.clamp = quantize(clamp, output.per_tensor(), output.codes->type);
  }
  const auto differs = [&](const Value* value) { return value->type != codes[0]->type; };
  if (std::any_of(codes.begin(), codes.end(), differs)) return false;

  const auto first_output = codes.begin() + static_cast<ptrdiff_t>(data_inputs);
  step.inputs.insert(step.inputs.end(), codes.begin(), first_output);
  step.outputs.assign(first_output, codes.end());
  step.nodes.insert(step.nodes.end(), nodes.begin(), nodes.end());
  form = found;
  form.quantized = true;
  return true;
}

void read_plain(Step& step, size_t data_inputs, Clamps clamps, Form& form) {
  const Node& node = *step.nodes[0];
  for (size_t i = 0; i < data_inputs; ++i) step.inputs.push_back(node.inputs[i]);
  for (Value* output : node.outputs) {
    if (output == nullptr) continue;
    if (clamps == Clamps::kTake && output->type == QUOIN_TYPE_F32) {
      form.clamp = take_clamp(output, step.nodes);
    }
    step.outputs.push_back(output);
  }
  form.inputs.assign(data_inputs, {0, 1.0f});
  form.outputs.assign(step.outputs.size(), {0, 1.0f});
}

}  // namespace

std::string plain_op(const Node& node) {
  return is_qoperator(node) ? node.op.substr(kQLinear.size()) : node.op;
}

bool Form::keeps_codes() const {
  const auto same = [&](quoin_quantization other) { return other == outputs[0]; };
  return std::all_of(inputs.begin(), inputs.end(), same) &&
         std::all_of(outputs.begin(), outputs.end(), same);
}

Form take_form(Step& step, size_t data_inputs, Clamps clamps) {
  const Node& node = *step.nodes[0];
  for (size_t i = 0; i < data_inputs && !is_qoperator(node); ++i) {
    require(node.input(i) != nullptr, "an input is missing");
  }
  Form form;
  if (is_qoperator(node)) {
    read_qoperator(step, data_inputs, form);
  } else if (!take_qdq(step, data_inputs, clamps, form)) {
    read_plain(step, data_inputs, clamps, form);
  }
  require(!step.outputs.empty(), "the node has no output");
  form.type = step.outputs[0]->type;
  require(form.type == QUOIN_TYPE_F32 || is_8bit(form.type), "the type is not float32 or 8-bit");
  const auto same = [&](const Value* value) { return value->type == form.type; };
  require(std::all_of(step.inputs.end() - static_cast<ptrdiff_t>(data_inputs), step.inputs.end(),
                      same) &&
              std::all_of(step.outputs.begin(), step.outputs.end(), same),
          "the inputs and outputs differ in type");
  return form;
}

}  // namespace quoin_ort
