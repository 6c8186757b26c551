// The geometry of convolutions and pools.
#pragma once

#include "graph/ir/shapes.h"

namespace quoin::graph {

struct Padding {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t extra =
      0;  // Transposed: the output's padding. Otherwise how far a lone window hangs over.
};

// One spatial axis. The defaults describe the height of a 1-D window.
struct Window {
  Window() = default;
  Window(const quoin_window& window, size_t axis, int64_t its_kernel);

  int64_t reach() const { return (int64_t{kernel} - 1) * dilation + 1; }
  Padding padding(int64_t input_size) const;
  // Negative if the input is far too small.
  int64_t output(int64_t input_size) const;

  bool transposed = false;
  bool rounds_up = false;
  quoin_window_padding mode = QUOIN_PADS_GIVEN;
  uint32_t kernel = 1;
  uint32_t stride = 1;
  uint32_t dilation = 1;
  Padding given;
  uint32_t output_size = 0;  // If transposed, and not 0, the pads are what gives this.
};

// What a convolution's weights and attributes say of it.
struct Filter {
  explicit Filter(const Operation& convolution);

  size_t rank;
  size_t output_axis;  // Of the weights. If transposed, it spans one group.
  size_t input_axis;
  uint32_t groups;
  uint32_t input_channels;
  uint32_t output_channels;
  Window height;
  Window width;
};

// With the output's size, which may depend on the shapes.
Filter filter_of(const Operation& convolution, const Shapes& shapes);

size_t spatial_axes(const quoin_op_pool& pool);
Window pool_window(const quoin_op_pool& pool, size_t axis);

Dims convolution_dims(const Operation& convolution, const Shapes& shapes);
Dims pool_dims(const Operation& pool, const Shapes& shapes);

}  // namespace quoin::graph
