// ONNX's convolution attributes, and the padding that they imply for a given input size.
#ifndef QUOIN_ORT_WINDOW_H
#define QUOIN_ORT_WINDOW_H

#include <array>

#include "graph.h"

namespace quoin_ort {

struct Padding {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t extra = 0;  // Transposed: output padding.
};

// One spatial axis. The defaults describe the height of a 1-D convolution.
struct Window {
  enum class Mode { kExplicit, kSameUpper, kSameLower };

  Padding padding(int64_t input_size) const;
  // Of a convolution. Throws unless it is positive.
  int64_t output(int64_t input_size) const;

  bool transposed = false;
  Mode mode = Mode::kExplicit;
  uint32_t kernel = 1;
  uint32_t stride = 1;
  uint32_t dilation = 1;
  Padding given;
  uint32_t output_size = 0;  // From `output_shape`, or 0.
};

// The height, then the width.
std::array<Window, 2> read_windows(const Node& node, const Dims& weight_dims);

// Throws unless `size` is in [0, 2^31).
uint32_t narrow(int64_t size);

}  // namespace quoin_ort
#endif
