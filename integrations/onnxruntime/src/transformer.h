// What the steps of attention, rotary embedding and the norms share.
#ifndef QUOIN_ORT_TRANSFORMER_H
#define QUOIN_ORT_TRANSFORMER_H

#include <quoin/attention.h>
#include <quoin/rotary.h>

#include "step.h"

namespace quoin_ort {

// Throws unless each of these is null or float32.
void require_floats(std::initializer_list<const Value*> values);

// Throws if the node has an attribute that is neither in `known` nor 0 or "NONE", or more inputs.
// ONNX Runtime adds to its own operators without a new version, and an option must not be ignored.
void require_known(const Node& node, std::initializer_list<const char*> known, size_t inputs);

// Whether a later node or the host reads `value`, which may be null.
bool is_read(const Value* value);

// Copies a tensor's strides into one of Quoin's arrays.
void describe_strides(const Tensor& tensor, size_t* strides);

// The address of a tensor that may be absent.
template <typename T = void>
T* data_or_null(const Frame& frame, const std::optional<Tensor>& tensor) {
  return tensor ? frame.data<T>(*tensor) : nullptr;
}

// Entry `index` of a tensor's first axis.
Tensor entry_of(Tensor tensor, int64_t index);

// A view of [batch, tokens, heads * size] as [batch, heads, tokens, size]. A tensor of rank 4 is
// taken to be that already.
Tensor as_heads(const Tensor& tensor, int64_t heads);

// Something to add to the scores. Floats are added as they are; booleans and integers choose.
struct MaskTerm {
  Tensor tensor;
  float if_set = 0;
  float if_clear = 0;
};

// Shapes are as in quoin/attention.h, but any strides will do. Missing axes count as 1, and extra
// ones are more axes of the batch.
struct AttentionOperands {
  Tensor query, key, value, output;
  std::vector<MaskTerm> masks;
  std::optional<Tensor> key_lengths, query_starts;
};
void plan_attention(Planner& planner, const quoin_operator* op, const AttentionOperands& operands);

// Shapes are as in quoin/rotary.h.
struct RotaryOperands {
  Tensor input, cosines, sines, positions, output;
};
void plan_rotary(Planner& planner, const quoin_operator* op, const RotaryOperands& operands);

// Plans the [batch, tokens] positions for rotary embedding, each `position(frame, batch, token)`.
using Position = std::function<int64_t(const Frame&, int64_t, int64_t)>;
Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, Position position);

}  // namespace quoin_ort
#endif
