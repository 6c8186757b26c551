// Group norm, over planes or over pixels.
//
// Kernels measure short runs in f32, and the driver adds those up in double, so the error does not
// grow with the size of a group. A slab is what is measured together: one group of planes, or all
// the groups of an image whose channels come last. Its pixels are cut into parts by the shape
// alone, so the bits are the same whether threads share the slabs or the parts of each.
#pragma once

#include "core/size.h"
#include "core/threads.h"
#include "ukernels/transformer/types.h"

namespace quoin {

struct GroupNorm {
  // Strides in elements.
  template <class Element>
  struct Tensor {
    Element* data;
    size_t batch_stride, channel_stride, pixel_stride;

    Element* at(size_t entry, size_t channel, size_t pixel) const {
      return data + entry * batch_stride + channel * channel_stride + pixel * pixel_stride;
    }
  };

  GroupNormKernels kernels;
  float epsilon;
  bool channels_last;
  size_t batch, groups, group_channels, pixels;  // None is 0.
  Tensor<const float> input;
  Tensor<float> output;
  const float *scale, *bias;  // Each may be null.
};

// For each thread.
Size group_norm_workspace(const GroupNorm& norm);

void run_group_norm(const GroupNorm& norm, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
