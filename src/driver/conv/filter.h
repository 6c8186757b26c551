// The caller's weights for a convolution, in any of the layouts.
#pragma once

#include <quoin/base.h>

#include <cstring>

#include "core/size.h"

namespace quoin {

struct Filter {
  const uint8_t* data;
  quoin_type type;
  size_t inputs;  // Channels of one group, before any are merged.
  size_t outputs;
  // In bytes.
  size_t group_stride;
  size_t output_stride;
  size_t input_stride;
  size_t row_stride;
  size_t column_stride;
  quoin_weight_quantization quantization;
  const void* bias;

  // Makes a byte signed.
  uint8_t flip() const { return type == QUOIN_TYPE_U8 ? 0x80 : 0; }
  // The weight of an output channel's first input, at tap (0, 0).
  const uint8_t* channel(size_t index) const {
    return data + index / outputs * group_stride + index % outputs * output_stride;
  }
};

template <size_t kSize>
void gather(uint8_t* to, const uint8_t* from, size_t stride, size_t count) {
  if (stride == kSize) {
    memcpy(to, from, count * kSize);
    return;
  }
  for (size_t i = 0; i < count; ++i) memcpy(to + i * kSize, from + i * stride, kSize);
}

}  // namespace quoin
