// The tables and arguments of the kernels for float weights that the dense tiles would wait for.
// All of them add each output's products in the order of K, and so give the bits of those tiles.
#pragma once

#include "ukernels/gemm/types.h"

namespace quoin {

// For f16 weights, in panels as wide as those of f32.
struct HalfKernels {
  TileSet tiles;
  // `count` is a multiple of the panels' width.
  void (*widen)(const uint8_t* from, size_t count, uint8_t* to);
};

// A few vectors times a matrix that is read where it lies. Strides are in bytes.
struct ThinArgs {
  static constexpr size_t kUnit = 16;
  static constexpr size_t kMostVectors = 8;
  static constexpr size_t kMostOutputs = 1024;
  static constexpr size_t kSumsStride = kMostOutputs + kUnit;  // Off the same cache sets.

  const uint8_t* matrix;
  size_t matrix_stride;
  size_t outputs;  // Of each vector: a multiple of kUnit.
  size_t depth;    // At least kUnit.
  const uint8_t* vectors;
  size_t vector_stride;
  size_t count;
  float* sums;  // [count][kSumsStride]. They come as the bias, and leave clamped.
  float min;
  float max;
};

// Optional.
struct ThinKernels {
  void (*along)(const ThinArgs& args);   // The matrix has a row for each k,
  void (*across)(const ThinArgs& args);  // or for each output.
};

}  // namespace quoin
