// A Pad that the next window can do itself.
#ifndef QUOIN_ORT_PADDING_H
#define QUOIN_ORT_PADDING_H

#include "pattern.h"

namespace quoin_ort {

// Moves `value` back past a Pad of its spatial axes with `zero`, in float, QDQ or bare codes, and
// returns those axes' pads: all beginnings, then all ends. Empty if there is no such Pad.
Dims take_zero_padding(Value*& value, std::optional<int32_t> zero, size_t rank, Nodes& nodes);

}  // namespace quoin_ort
#endif
