// The ways in which ONNX writes an operator without weights:
//
//   float      The node alone. It may also work on bare codes, as MaxPool or Reshape can.
//   QDQ        A DequantizeLinear on each data input, and a QuantizeLinear on each output.
//   QOperator  com.microsoft's QLinear node, whose inputs include scales and zero points.
#ifndef QUOIN_ORT_FORM_H
#define QUOIN_ORT_FORM_H

#include "pattern.h"
#include "step.h"

namespace quoin_ort {

// The node's op, but "Add" for com.microsoft's QLinearAdd and so on.
std::string plain_op(const Node& node);

struct Form {
  quoin_type type = QUOIN_TYPE_NONE;  // Of all data inputs and outputs.
  bool quantized = false;             // QDQ or QOperator. Otherwise the parameters are {0, 1}.
  std::vector<quoin_quantization> inputs;
  std::vector<quoin_quantization> outputs;
  Clamp clamp;  // In the output's own values: codes for 8 bits.

  // Whether all tensors have the same parameters, so that codes can be moved as they are.
  bool keeps_codes() const;
};

enum class Clamps { kLeave, kTake };

// Reads the form of the step's main node, whose first `data_inputs` operands are data. Appends to
// the step's `inputs`, `outputs` and `nodes`. With Clamps::kTake, that includes a Relu or Clip
// after the node. A QDQ group that mixes types or is quantized per axis counts as float, and its
// conversions become steps of their own. Throws unless the type is F32, S8 or U8.
Form take_form(Step& step, size_t data_inputs, Clamps clamps = Clamps::kLeave);

}  // namespace quoin_ort
#endif
