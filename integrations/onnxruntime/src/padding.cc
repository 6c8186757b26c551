#include "padding.h"

#include <algorithm>

namespace quoin_ort {
namespace {

Dims spatial_pads(const Node& pad, double fill, size_t rank) {
  const Value* amounts = pad.input(1);
  const Value* value = pad.input(2);
  if (pad.text("mode", "constant") != "constant" || pad.input(3) != nullptr ||
      (amounts != nullptr && !amounts->constant) ||
      (value != nullptr && (!value->constant || product(value->dims) != 1))) {
    return {};
  }
  // Before opset 11 the pads and the value were attributes.
  if ((value != nullptr ? value->reals()[0] : pad.attribute("value", 0.0f)) != fill) return {};
  const Dims pads = amounts != nullptr ? amounts->integers() : pad.attribute("pads", Dims());
  if (pads.size() != 2 * rank) return {};
  Dims spatial;
  for (size_t i = 0; i < pads.size(); ++i) {
    const bool is_spatial = i % rank >= 2;
    if (pads[i] < 0 || pads[i] > (is_spatial ? UINT16_MAX : 0)) return {};
    if (is_spatial) spatial.push_back(pads[i]);
  }
  return spatial;
}

}  // namespace

Dims take_zero_padding(Value*& value, std::optional<int32_t> zero, size_t rank, Nodes& nodes) {
  if (!zero) return {};
  Nodes found;
  const Node* pad = private_producer(value, "Pad");
  if (const Node* quantizer = private_producer(value, "QuantizeLinear")) {
    pad = private_producer(quantizer->inputs[0], "Pad");
    if (pad == nullptr || !is_dequantized(pad->inputs[0])) return {};
    const Node* dequantizer = pad->inputs[0]->producer;
    if (!is_per_tensor(*quantizer) || !is_per_tensor(*dequantizer)) return {};
    const quoin_quantization given = read_quantized(*quantizer).per_tensor();
    if (dequantizer->inputs[0]->type != value->type || given.zero_point != *zero ||
        !(read_quantized(*dequantizer).per_tensor() == given)) {
      return {};
    }
    found = {quantizer, pad, dequantizer};
    zero = 0;
  } else if (pad != nullptr) {
    found = {pad};
  } else {
    return {};
  }
  Dims pads = spatial_pads(*pad, *zero, rank);
  if (pads.empty()) return pads;
  value = found.back()->inputs[0];
  nodes.insert(nodes.end(), found.begin(), found.end());
  return pads;
}

}  // namespace quoin_ort
