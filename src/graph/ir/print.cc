// A graph as text, for people and for the tests of passes:
//
//   %2:f32[1, 8] = product(%0, const f32[4, 8]) clamp(0, inf) then add
#include <cstdio>

#include "graph/ir/graph.h"

namespace quoin::graph {
namespace {

std::string number_text(float number) {
  char text[32];
  (void)std::snprintf(text, sizeof text, "%g", static_cast<double>(number));
  return text;
}

std::string type_text(const Value& value) {
  std::string text = name_of(value.type());
  if (value.has_rank) text += to_text(value.dims);
  return value.channels_last ? text + " channels last" : text;
}

std::string operation_name(const Operation& operation) {
  static constexpr const char* kArithmetic[] = {"add",     "subtract", "multiply", "divide",
                                                "minimum", "maximum",  "prelu"};
  static constexpr const char* kOthers[] = {"power", "equal", "less", "less or equal"};
  static constexpr const char* kFunctions[] = {
      "identity",   "table",    "abs",       "negate",  "leaky relu", "hard sigmoid",
      "hard swish", "sqrt",     "exp",       "sigmoid", "silu",       "tanh",
      "erf",        "gelu",     "gelu tanh", "sin",     "cos",        "log",
      "elu",        "softplus", "floor",     "ceil",    "round",      "rsqrt"};
  if (operation.kind == QUOIN_OP_BINARY) {
    const quoin_binary_operation which = operation.as.binary;
    return which < QUOIN_BINARY_POWER ? kArithmetic[which] : kOthers[which - QUOIN_BINARY_POWER];
  }
  if (operation.kind != QUOIN_OP_FUNCTION) return kind_of(operation.kind).name;
  const quoin_function which = operation.as.function.function;
  return which == QUOIN_FUNCTION_IS_NAN ? "is nan" : kFunctions[which];
}

std::string operand_text(const Value* value) {
  if (value == nullptr) return "_";
  return value->is_constant() ? "const " + type_text(*value) : "%" + std::to_string(value->index);
}

std::string line_of(const Operation& operation) {
  std::string line;
  for (const Value* output : operation.outputs) {
    if (output == nullptr) continue;
    line += (line.empty() ? "" : ", ") + operand_text(output) + ":" + type_text(*output);
  }
  line += " = " + operation_name(operation) + "(";
  size_t count = operation.inputs.size();
  while (count > 0 && operation.inputs[count - 1] == nullptr) --count;
  for (size_t i = 0; i < count; ++i)
    line += (i == 0 ? "" : ", ") + operand_text(operation.inputs[i]);
  line += ")";
  const Clamp& clamp = operation.clamp;
  if (!clamp.is_open())
    line += " clamp(" + number_text(clamp.min) + ", " + number_text(clamp.max) + ")";
  for (const Post& post : operation.posts) line += " then " + operation_name(*post.stage);
  if (operation.group_size > 1) line += " leads " + std::to_string(operation.group_size);
  if (operation.has_many_rows) line += " of many rows";
  if (operation.is_shortcut) line += " shortcut";
  if (operation.is_frozen) line += operation.is_early ? " early" : " fallback";
  return line + "\n";
}

}  // namespace

std::string to_text(const Graph& graph) {
  std::string text;
  for (const Operation& operation : graph.list()) text += line_of(operation);
  return text;
}

}  // namespace quoin::graph
