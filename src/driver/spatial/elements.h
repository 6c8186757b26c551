// What copying, pooling, reducing and resizing know about their elements, and the moves that they
// share. Strides are in bytes.
#pragma once

#include "core/size.h"
#include "ukernels/spatial/types.h"

namespace quoin {

struct Elements {
  size_t size;  // 1 for codes, which alone use the fields from `origin` on.
  MoveKernels move;
  CodeOrigin origin;
  CodeRange range;
  double ratio;  // The input's scale over the output's.
  // An input code becomes an output code through the table or, if it has no kernel, by an XOR.
  Step look_up;
  uint8_t flip;

  // Copies rows of bytes, turning the input's codes into the output's. May work in place.
  void recode(const MoveArgs& args) const;
  // The same for input codes that already lie in the output.
  void recode_in_place(uint8_t* data, size_t stride, size_t rows, size_t columns) const {
    if (look_up.kernel != nullptr || flip != 0) recode({data, stride, data, stride, rows, columns});
  }
};

// The index of the widest kernel that takes rows of this many columns.
template <class Args>
size_t widest(const KernelsByWidth<Args>& kernels, size_t columns) {
  QUOIN_CHECK(columns != 0);
  size_t index = kernels.kCount - 1;
  while (kernels.entries[index] == nullptr || columns >> index == 0) --index;
  return index;
}

template <class Args>
void call_widest(const KernelsByWidth<Args>& kernels, const Args& args) {
  kernels.entries[widest(kernels, args.block.columns)](args);
}

// NHWC images.
struct Images {
  size_t height;
  size_t width;
  size_t pixel_stride;
  size_t row_stride;
};

}  // namespace quoin
