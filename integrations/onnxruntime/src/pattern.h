// The pieces that groups of nodes are made of. A function that takes `nodes` adds to it the nodes
// that it looked through, which nothing else reads.
#ifndef QUOIN_ORT_PATTERN_H
#define QUOIN_ORT_PATTERN_H

#include <optional>

#include "graph.h"

namespace quoin_ort {

inline bool operator==(quoin_quantization a, quoin_quantization b) {
  return a.zero_point == b.zero_point && a.scale == b.scale;
}

// The node that alone reads `value`, or that wrote it for one reader, if it is an `op`. Else null.
const Node* sole_consumer(const Value* value, const char* op);
const Node* private_producer(const Value* value, const char* op);

// The input of a two-input node that is not `operand`.
Value* other_operand(const Node& binary, const Value* operand);

// The number in a float constant that has one element.
std::optional<float> scalar_constant(const Value* value);

// The constant parameters of a quantized tensor: one set, or one for each index along `axis`.
struct Quantized {
  Value* codes = nullptr;
  std::vector<quoin_quantization> parameters;
  int64_t axis = 1;

  quoin_quantization per_tensor() const;
};

// Either of `scale` and `zero_point` may be null.
Quantized read_quantized(Value* codes, const Value* scale, const Value* zero_point, int64_t axis);
// From a QuantizeLinear or DequantizeLinear.
Quantized read_quantized(const Node& node);
// Whether such a node has one constant scale and zero point, and float32 on its other side.
bool is_per_tensor(const Node& node);

// Whether `value` is 8-bit codes behind a DequantizeLinear, or goes only to an 8-bit
// QuantizeLinear.
bool is_dequantized(const Value* value);
bool is_quantized_next(const Value* value);
Quantized take_dequantize(const Value* value, Nodes& nodes);
Quantized take_quantize(const Value* value, Nodes& nodes);

// Whether `value` is a float constant or the DequantizeLinear of a constant, and its elements.
bool is_real_constant(const Value* value);
std::vector<double> take_real_constant(const Value* value, Nodes& nodes);

struct Clamp {
  float min = -INFINITY;
  float max = INFINITY;
};

// The bounds of a Relu, or of a Clip if they are constant and in order.
std::optional<Clamp> read_clamp(const Node& node);
// Moves `value` past such a node, if one follows it.
Clamp take_clamp(Value*& value, Nodes& nodes);

// ONNX's QuantizeLinear, on one number or on a clamp's bounds.
float quantize(float real, quoin_quantization quantization, quoin_type type);
Clamp quantize(Clamp real, quoin_quantization quantization, quoin_type type);

}  // namespace quoin_ort
#endif
