// The caller's weights for a convolution, in any of the layouts.
#pragma once

#include <cstring>

#include "core/arguments.h"
#include "driver/conv/convolution.h"

namespace quoin {

class Kernel {
 public:
  Kernel(const quoin_conv2d_desc& desc, bool transposed)
      : data_(desc.weights),
        flip_(desc.weight_type == QUOIN_TYPE_U8 ? 0x80 : 0),
        inputs_(desc.input_channels / desc.groups),
        outputs_(desc.output_channels / desc.groups) {
    enum : uint8_t { kO, kI, kH, kW };
    constexpr uint8_t kOrders[][4] = {
        {kO, kH, kW, kI}, {kO, kI, kH, kW}, {kI, kO, kH, kW}, {kH, kW, kI, kO}, {kH, kW, kO, kI}};
    const size_t sizes[] = {transposed ? outputs_ : desc.output_channels,
                            transposed ? desc.input_channels : inputs_, desc.kernel_height,
                            desc.kernel_width};
    size_t strides[4] = {};
    size_t stride = type_size(desc.weight_type);
    for (size_t position = 4; position-- > 0;) {
      const uint8_t axis = kOrders[desc.weight_layout][position];
      strides[axis] = stride;
      stride *= sizes[axis];
    }
    output_stride_ = strides[kO];
    input_stride_ = strides[kI];
    tap_strides_ = {strides[kH], strides[kW]};
    group_stride_ = transposed ? inputs_ * input_stride_ : outputs_ * output_stride_;
  }

  uint8_t flip() const { return flip_; }  // Makes a byte signed.
  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  size_t input_stride() const { return input_stride_; }

  // The weight of a channel's first input, at tap (0, 0).
  const uint8_t* channel(size_t index) const {
    return at<uint8_t>(data_, index / outputs_ * group_stride_ + index % outputs_ * output_stride_);
  }
  size_t tap_offset(int64_t y, int64_t x) const {
    return static_cast<size_t>(y) * tap_strides_.y + static_cast<size_t>(x) * tap_strides_.x;
  }

 private:
  const void* data_;
  uint8_t flip_;
  size_t inputs_;
  size_t outputs_;
  size_t output_stride_;
  size_t input_stride_;
  size_t group_stride_;
  GridStrides tap_strides_;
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
